// The name of the cgroup behind each id that the kernel reports.
#pragma once

#include "daemon/capture/cgroup_tree.h"
#include "daemon/capture/records.h"

#include <unordered_map>

namespace op {

class CgroupNames {
public:
    explicit CgroupNames(std::optional<CgroupTree> tree) : tree_(std::move(tree)) {}

    /// Empty for a cgroup that was removed before it was first asked for. Valid until the next call.
    const std::string& name_of(CgroupId id);

private:
    [[nodiscard]] std::optional<std::string> find_by_handle(CgroupId id) const;
    void walk_tree();

    std::optional<CgroupTree> tree_;
    std::unordered_map<CgroupId, std::string> names_;
};

}  // namespace op
