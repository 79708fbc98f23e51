#include "daemon/service/background.h"

#include "libop/base/error.h"
#include "libop/base/file_stamp.h"
#include "libop/base/tool.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <array>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <tuple>

namespace op {
namespace {

constexpr const char* log_name = "oprofiled.log";

void redirect_output_to_log(const Directory& sessions) {
    const UniqueFd log = sessions.open_file(log_name, O_WRONLY | O_CREAT | O_APPEND);
    dup2(log.get(), STDOUT_FILENO);
    dup2(log.get(), STDERR_FILENO);
}

}  // namespace

UniqueFd begin_detaching() {
    // A pipe or a lock of the caller's must not stay open for as long as the daemon lives.
    closefrom(STDERR_FILENO + 1);
    std::array<int, 2> ends{};
    const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        throw os_error("cannot start the daemon");
    }
    const UniqueFd waiting{ends[0]};
    UniqueFd ready{ends[1]};
    if (child == 0) {
        setsid();
        return ready;
    }
    ready.reset();
    char byte = 0;
    if (TEMP_FAILURE_RETRY(read(waiting.get(), &byte, 1)) == 1) {
        _exit(0);
    }
    int status = 0;
    if (waitpid(child, &status, 0) == child && WIFSIGNALED(status)) {
        throw Error(std::string("the daemon died as it started: ") + strsignal(WTERMSIG(status)));
    }
    _exit(1);
}

void finish_detaching(UniqueFd ready, const Directory& sessions) {
    redirect_output_to_log(sessions);
    dup2(UniqueFd{open("/dev/null", O_RDONLY | O_CLOEXEC)}.get(), STDIN_FILENO);
    std::ignore = chdir("/");
    const char byte = 1;
    std::ignore = write(ready.get(), &byte, 1);
}

void rotate_log(const Directory& sessions, std::uint64_t max_size) {
    if (stamp_of(STDERR_FILENO).value_or(FileStamp{}).size <= max_size) {
        return;
    }
    // This fails if someone has moved or removed the log. A new one is needed then too.
    renameat(sessions.fd(), log_name, sessions.fd(), "oprofiled.log.1");
    try {
        redirect_output_to_log(sessions);
    } catch (const Error&) {
        return;  // Keep the old file until the next try.
    }
}

void notify_service_manager() {
    const char* variable = std::getenv("NOTIFY_SOCKET");
    if (variable == nullptr || *variable == '\0') {
        return;
    }
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::size_t length = std::string_view(variable).copy(address.sun_path, sizeof address.sun_path);
    if (*variable == '@') {  // A name in the abstract namespace.
        address.sun_path[0] = '\0';
    }
    constexpr std::string_view message = "READY=1";
    const UniqueFd sender{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
    if (sendto(sender.get(), message.data(), message.size(), 0, reinterpret_cast<const sockaddr*>(&address),
               static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length)) < 0) {
        notice("cannot tell the service manager that the daemon has started: " + errno_text(errno));
    }
}

}  // namespace op
