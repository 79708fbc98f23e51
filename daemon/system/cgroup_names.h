// The name of the cgroup behind each id that the kernel reports.
#pragma once

#include "daemon/records/records.h"
#include "daemon/system/cgroup_tree.h"
#include "libop/base/lasting_memory.h"

#include <unordered_map>

namespace op {

class CgroupNames {
public:
    explicit CgroupNames(const std::optional<CgroupTree>& tree) : tree_(tree.value_or(CgroupTree{})) {}

    /// Empty for a cgroup that was removed before it was first asked for. Valid until the next call.
    std::string_view name_of(CgroupId id);

private:
    [[nodiscard]] std::optional<std::string> find_by_handle(CgroupId id) const;
    void walk_tree();

    CgroupTree tree_;  ///< Its mount point is empty if there is none.
    std::pmr::unordered_map<CgroupId, std::pmr::string> names_{lasting_memory()};
};

}  // namespace op
