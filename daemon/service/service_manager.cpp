#include "daemon/service/service_manager.h"

#include "libop/base/error.h"
#include "libop/base/tool.h"
#include "libop/base/unique_fd.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdlib>
#include <string_view>

namespace op {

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
