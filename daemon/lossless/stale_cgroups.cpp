#include "daemon/lossless/stale_cgroups.h"

#include "daemon/lossless/cgroup_freezer.h"
#include "daemon/lossless/command_cgroup.h"
#include "libop/base/tool.h"
#include "libop/events/machine.h"

#include <fcntl.h>

namespace op {
namespace {

void thaw_if_abandoned(const std::string& directory) {
    if (!CgroupFreezer::is_marked(directory)) {
        return;
    }
    const UniqueFd cgroup{open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    // thaw() checks the mark again: a recorder that was exiting may have removed it by now.
    if (CgroupFreezer freezer(cgroup.get()); freezer && !freezer.is_claimed() && freezer.thaw()) {
        notice("thawed " + directory + ", left frozen by a recorder that was killed");
    }
}

}  // namespace

void clear_stale_cgroups() {
    const std::optional<CgroupTree> tree = may_sample_cpus() ? find_cgroup_tree() : std::nullopt;
    for (const std::string& directory : tree ? cgroups_deepest_first(tree->mount_point) : Arguments{}) {
        thaw_if_abandoned(directory);
        CommandCgroup::remove_if_abandoned(directory);
    }
}

}  // namespace op
