#include "daemon/output/control_socket.h"

#include "daemon/system/descriptor_budget.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/file_stamp.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>

namespace op {
namespace {

constexpr const char* socket_name = "control";
constexpr char separator = '\0';

/// Paths lead through a descriptor, as a socket's may have only 107 bytes.
sockaddr_un address_of(const std::string& path) {
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    return address;
}

UniqueFd new_socket(int flags = 0) {
    return UniqueFd{socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0)};
}

/// A link of either kind could lead to another program's socket, and counts as none.
UniqueFd open_socket_file(const Directory& directory) {
    UniqueFd file{openat(directory.fd(), socket_name, O_PATH | O_NOFOLLOW | O_CLOEXEC)};
    if (struct stat status{};
        file && (fstat(file.get(), &status) != 0 || !S_ISSOCK(status.st_mode) || status.st_nlink != 1)) {
        file.reset();
        errno = ENOENT;
    }
    return file;
}

/// It stays the daemon's own even in another user's directory. To connect takes the right to write.
bool share_socket_file(int file, const FileAccess& access) {
    const std::string path = descriptor_path(file);
    return (!access.shared || chown(path.c_str(), FileAccess::same_owner, access.group) == 0) &&
           chmod(path.c_str(), S_IRUSR | S_IWUSR | (access.shared ? S_IRGRP | S_IWGRP : 0)) == 0;
}

std::optional<ucred> peer_of(int connection) {
    ucred peer{};
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? std::optional(peer)
                                                                              : std::nullopt;
}

void set_timeouts(int fd, time_t seconds) {
    const timeval limit{.tv_sec = seconds};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

using Message = std::pair<std::string, std::string>;

void send_message(int fd, std::string_view first, std::string_view rest) {
    const std::string bytes = fmt::format("{}{}{}", first, separator, rest);
    send(fd, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

Message split_message(std::string_view bytes) {
    const std::size_t middle = std::min(bytes.find(separator), bytes.size());
    return {std::string(bytes.substr(0, middle)),
            std::string(bytes.substr(std::min(middle + 1, bytes.size())))};
}

std::optional<Message> receive_message(int fd) {
    std::string bytes(65536, '\0');
    const ssize_t size = TEMP_FAILURE_RETRY(recv(fd, bytes.data(), bytes.size(), 0));
    errno = size == 0 ? ECONNRESET : errno;
    return size > 0 ? std::optional(split_message({bytes.data(), static_cast<std::size_t>(size)}))
                    : std::nullopt;
}

/// Empty if no daemon listens there.
UniqueFd connect_to_daemon(const Directory& directory, Nanoseconds timeout) {
    UniqueFd connection = new_socket();
    set_timeouts(connection.get(), static_cast<time_t>(timeout / second));
    if (const UniqueFd file = open_socket_file(directory)) {
        const sockaddr_un address = address_of(descriptor_path(file.get()));
        if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
            return connection;
        }
    }
    const int reason = errno;
    if (reason == ENOENT || reason == ECONNREFUSED) {
        return {};
    }
    throw os_error("cannot reach the daemon at " + directory.path_of(socket_name), reason,
                   "Run as root. The daemon stores its samples every second without being asked.");
}

}  // namespace

ControlServer::ControlServer(const Directory& directory)
    : directory_(&directory), socket_(new_socket(SOCK_NONBLOCK)), waiting_(epoll_create1(EPOLL_CLOEXEC)) {
    directory.remove(socket_name);
    const sockaddr_un address =
        address_of(fmt::format("{}/{}", descriptor_path(directory.fd()), socket_name));
    // bind() gives the file the socket's own mode.
    if (waiting_ && fchmod(socket_.get(), S_IRUSR | S_IWUSR) == 0 &&
        bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
        file_ = open_socket_file(directory);
    }
    if (!file_ || !share_socket_file(file_.get(), directory.access()) ||
        listen(socket_.get(), SOMAXCONN) != 0 || !watch(socket_.get())) {
        const int reason = errno;
        throw os_error(
            "cannot listen on " + directory.path_of(socket_name), reason,
            reason == EMFILE ? "" : "Choose a --session-dir on a file system that can hold a socket.");
    }
}

ControlServer::~ControlServer() {
    if (!is_unlinked(file_.get())) {  // Else the name may be another daemon's by now.
        unlinkat(directory_->fd(), socket_name, 0);
    }
}

bool ControlServer::watch(int fd) const {
    epoll_event event{.events = EPOLLIN, .data = {.fd = fd}};
    return epoll_ctl(waiting_.get(), EPOLL_CTL_ADD, fd, &event) == 0;
}

void ControlServer::accept_client() {
    Client client{UniqueFd{accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}};
    const std::optional<ucred> peer = peer_of(client.connection.get());
    if (!peer || !watch(client.connection.get())) {
        return;
    }
    client.may_control = peer->uid == 0 || peer->uid == geteuid();
    // Readers make room only among themselves, so that no number of them keeps the owner out.
    const auto max_of_a_kind = static_cast<std::ptrdiff_t>(max_idle_clients() / 2);
    if (std::ranges::count(clients_, client.may_control, &Client::may_control) >= max_of_a_kind) {
        clients_.erase(std::ranges::find(clients_, client.may_control, &Client::may_control));
    }
    clients_.push_back(std::move(client));
}

void ControlServer::serve(const std::function<std::string(const ControlRequest&)>& handle) {
    epoll_event event{};
    if (epoll_wait(waiting_.get(), &event, 1, 0) != 1) {
        return;
    }
    const int connection = event.data.fd;
    const auto ready =
        std::ranges::find(clients_, connection, [](const Client& client) { return client.connection.get(); });
    if (ready == clients_.end()) {
        accept_client();
        return;
    }
    const Client client = std::move(*ready);
    clients_.erase(ready);
    epoll_ctl(waiting_.get(), EPOLL_CTL_DEL, connection, nullptr);
    if (const std::optional<Message> request = receive_message(connection)) {
        try {
            send_message(connection, "ok", handle({request->first, request->second, client.may_control}));
        } catch (const Error& error) {
            send_message(connection, "error", fmt::format("{}{}{}", error.what(), separator, error.cure()));
        }
    }
}

std::optional<int> listening_daemon(const Directory& directory) {
    const std::optional<ucred> peer = peer_of(connect_to_daemon(directory, 15 * second).get());
    return peer ? std::optional(peer->pid) : std::nullopt;
}

std::optional<std::string> ask_daemon(const Directory& directory, const ControlRequest& request,
                                      Nanoseconds timeout) {
    const UniqueFd connection = connect_to_daemon(directory, timeout);
    if (!connection) {
        return std::nullopt;
    }
    send_message(connection.get(), request.verb, request.argument);
    const std::optional<Message> reply = receive_message(connection.get());
    if (!reply) {
        throw os_error("the daemon did not answer", errno,
                       "See samples/oprofiled.log in " + directory.path() + ".");
    }
    if (reply->first != "ok") {
        const auto [cause, cure] = split_message(reply->second);
        throw Error(cause, cure);
    }
    return reply->second;
}

}  // namespace op
