#include "daemon/lossless/stale_cgroups.h"

#include "daemon/lossless/cgroup_freezer.h"
#include "daemon/lossless/command_cgroup.h"
#include "libop/base/tool.h"
#include "libop/events/machine.h"

#include <fcntl.h>

namespace op {
namespace {

void thaw_if_abandoned(const std::string& folder) {
    if (!CgroupFreezer::is_marked(folder)) {
        return;
    }
    const UniqueFd cgroup{open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    // The mark may have gone since, with a recorder that was only on its way out.
    if (CgroupFreezer freezer(cgroup.get()); freezer && !freezer.is_claimed() && freezer.thaw()) {
        notice("thawed " + folder + ", left frozen by a recorder that was killed");
    }
}

}  // namespace

void clear_stale_cgroups() {
    const std::optional<CgroupTree> tree = may_sample_cpus() ? find_cgroup_tree() : std::nullopt;
    for (const std::string& folder : tree ? cgroups_deepest_first(tree->mount_point) : Arguments{}) {
        thaw_if_abandoned(folder);
        CommandCgroup::remove_if_abandoned(folder);
    }
}

}  // namespace op
