#include "daemon/system/descriptor_budget.h"

#include "libop/base/error.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

namespace op {
namespace {

long descriptor_limit() {
    return sysconf(_SC_OPEN_MAX);
}

/// For writing the session, copying images, reading /proc, and the control socket.
long working_reserve() {
    return std::clamp(descriptor_limit() / 4, 16L, 64L);
}

}  // namespace

bool may_keep_open(int fd, FileNeed need) {
    const long ceiling = descriptor_limit() - working_reserve();
    return fd < (need == FileNeed::sampled ? ceiling : ceiling / 3 * 2);
}

std::size_t max_idle_clients() {
    return static_cast<std::size_t>(working_reserve() / 3);
}

void require_spare_descriptors() {
    int wanted = 24;
    for (long fd = descriptor_limit() - 1; fd >= 0 && wanted != 0; --fd) {
        wanted -= fcntl(static_cast<int>(fd), F_GETFD) < 0 ? 1 : 0;
    }
    if (wanted != 0) {
        throw Error(fmt::format("a limit of {} open files leaves too few for writing the session",
                                descriptor_limit()),
                    "Raise the limit on open files: ulimit -n.");
    }
}

}  // namespace op
