// Whether two processes share their memory, for a driver that does not see clone flags.
#pragma once

#include <cstdint>

namespace op {

/// As of now, so false if either has since exited or called exec; also if the kernel will not say.
[[nodiscard]] bool kernel_shows_shared_memory(std::uint32_t creator_tid, std::uint32_t child_pid);

}  // namespace op
