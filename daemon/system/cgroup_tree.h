// Where the cgroup v2 tree is mounted. A cgroup's name is its path within that tree, as in /proc/PID/cgroup.
#pragma once

#include "libop/base/unique_fd.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace op {

struct CgroupTree {
    std::string mount_point;
    std::string root;  ///< The name of the cgroup that is mounted there.

    /// Empty for a cgroup that this mount does not reach.
    [[nodiscard]] std::optional<std::string> directory_of(std::string_view name) const;
    [[nodiscard]] std::optional<std::string> name_of(std::string_view directory) const;
};

[[nodiscard]] std::optional<CgroupTree> parse_cgroup_tree(std::string_view mountinfo);
[[nodiscard]] std::optional<CgroupTree> find_cgroup_tree();

/// False where the perf_event controller is tied to a v1 tree.
[[nodiscard]] bool perf_uses_cgroup_v2();

/// `task_directory` is such as /proc/self. Empty if the task is gone.
[[nodiscard]] std::string cgroup_of_task(const std::string& task_directory);

[[nodiscard]] bool is_within_cgroup(std::string_view name, std::string_view ancestor);

/// The directories of a cgroup and of all below it.
[[nodiscard]] std::vector<std::string> cgroups_deepest_first(const std::string& directory);

struct OpenCgroup {
    UniqueFd fd;
    std::string name;
};

/// By its directory or by its name. Throws if there is none, or perf cannot sample it.
[[nodiscard]] OpenCgroup open_cgroup(const std::string& directory_or_name);

}  // namespace op
