#include "daemon/system/proc_rights.h"

#include "libop/base/file_io.h"
#include "libop/events/machine.h"

#include <linux/capability.h>

namespace op {

void warn_of_hidden_mappings(std::vector<Warning>& warnings) {
    // Whether CAP_PERFMON is enough depends on the kernel, so try it.
    if (!has_capability(CAP_SYS_PTRACE) && !read_file("/proc/1/maps")) {
        warnings.push_back(
            {"hidden-mappings",
             "other users' processes that were already running, and their forks, have no image or "
             "function names until they exec; reading their mappings takes CAP_SYS_PTRACE"});
    }
}

}  // namespace op
