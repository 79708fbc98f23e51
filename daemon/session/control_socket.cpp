#include "daemon/session/control_socket.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/file_stamp.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

namespace op {
namespace {

constexpr const char* socket_name = "control";
constexpr char separator = '\0';

/// Through the descriptor, as a socket's path may have only 107 bytes.
sockaddr_un address_in(const Directory& folder) {
    sockaddr_un address{.sun_family = AF_UNIX};
    fmt::format_to_n(address.sun_path, sizeof address.sun_path - 1, "{}/{}", descriptor_path(folder.fd()),
                     socket_name);
    return address;
}

UniqueFd new_socket() {
    return UniqueFd{socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)};
}

void limit_waiting(int fd, time_t seconds) {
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

}  // namespace

ControlServer::ControlServer(const Directory& folder) : folder_(&folder), socket_(new_socket()) {
    folder.remove(socket_name);
    const sockaddr_un address = address_in(folder);
    // bind() gives the file the socket's own mode.
    if (fchmod(fd(), S_IRUSR | S_IWUSR) != 0 ||
        bind(fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        listen(fd(), SOMAXCONN) != 0) {
        throw os_error("cannot listen on " + folder.path_of(socket_name), errno,
                       "Choose a --session-dir on a file system that can hold a socket.");
    }
    file_.reset(openat(folder.fd(), socket_name, O_PATH | O_CLOEXEC));
}

ControlServer::~ControlServer() {
    if (!is_unlinked(file_.get())) {  // Else the name may be another daemon's by now.
        unlinkat(folder_->fd(), socket_name, 0);
    }
}

void ControlServer::serve(const std::function<std::string(const ControlRequest&)>& handle) const {
    const UniqueFd client{accept4(fd(), nullptr, nullptr, SOCK_CLOEXEC)};
    limit_waiting(client.get(), 1);
    if (const std::optional<Message> request = receive_message(client.get())) {
        try {
            send_message(client.get(), "ok", handle({request->first, request->second}));
        } catch (const Error& error) {
            send_message(client.get(), "error", fmt::format("{}{}{}", error.what(), separator, error.cure()));
        }
    }
}

std::optional<std::string> ask_daemon(const Directory& folder, const ControlRequest& request,
                                      Nanoseconds patience) {
    const UniqueFd connection = new_socket();
    limit_waiting(connection.get(), static_cast<time_t>(patience / second));
    const sockaddr_un address = address_in(folder);
    if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
        if (errno == ENOENT || errno == ECONNREFUSED) {
            return std::nullopt;
        }
        throw os_error("cannot reach the daemon at " + folder.path_of(socket_name), errno,
                       "Run as root. The daemon stores its samples every second without being asked.");
    }
    send_message(connection.get(), request.verb, request.argument);
    const std::optional<Message> reply = receive_message(connection.get());
    if (!reply) {
        throw os_error("the daemon did not answer", errno,
                       "See samples/oprofiled.log in " + folder.path() + ".");
    }
    if (reply->first != "ok") {
        const auto [cause, cure] = split_message(reply->second);
        throw Error(cause, cure);
    }
    return reply->second;
}

}  // namespace op
