#include "daemon/system/cgroup_tree.h"

#include "daemon/system/mountinfo.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>

namespace op {
namespace {

/// `path`, which is within `from`, as the same place within `to`.
std::optional<std::string> rebase(std::string_view path, std::string_view from, std::string_view to) {
    if (!is_within_cgroup(path, from)) {
        return std::nullopt;
    }
    const std::string_view rest = path == from ? "" : path.substr(from == "/" ? 0 : from.size());
    return fmt::format("{}{}", to == "/" && !rest.empty() ? "" : to, rest);
}

/// Every start walks the whole tree, so avoid a stat() for each file. A link count of 2 means no children.
void add_children(std::string directory, std::vector<std::string>& directories) {
    struct stat status{};
    if (stat(directory.c_str(), &status) != 0 || status.st_nlink == 2) {
        return;
    }
    directory += '/';
    DIR* listing = opendir(directory.c_str());
    if (listing == nullptr) {
        return;
    }
    while (const dirent* entry = readdir(listing)) {
        if (const std::string name = entry->d_name; entry->d_type == DT_DIR && name != "." && name != "..") {
            directories.push_back(directory + name);
        }
    }
    closedir(listing);
}

}  // namespace

bool is_within_cgroup(std::string_view name, std::string_view ancestor) {
    return name.starts_with(ancestor) &&
           (ancestor == "/" || name == ancestor || name[ancestor.size()] == '/');
}

std::optional<std::string> CgroupTree::directory_of(std::string_view name) const {
    return name.starts_with("/..") ? std::nullopt : rebase(name, root, mount_point);
}

std::optional<std::string> CgroupTree::name_of(std::string_view directory) const {
    return rebase(directory, mount_point, root);
}

std::optional<CgroupTree> parse_cgroup_tree(std::string_view mountinfo) {
    std::optional<CgroupTree> widest;
    for (const std::string_view line : split(mountinfo, '\n')) {
        const std::vector<std::string_view> fields = split(line, ' ');
        if (line.find(" - cgroup2 ") != std::string_view::npos && fields.size() > 4) {
            CgroupTree tree{unescape_mount_path(fields[4]), unescape_mount_path(fields[3])};
            if (!widest || tree.root.size() < widest->root.size()) {
                widest = std::move(tree);
            }
        }
    }
    return widest;
}

std::optional<CgroupTree> find_cgroup_tree() {
    return parse_cgroup_tree(read_file("/proc/self/mountinfo").value_or(""));
}

bool perf_uses_cgroup_v2() {
    const std::string memberships = read_file("/proc/self/cgroup").value_or("");
    return std::ranges::none_of(split(memberships, '\n'), [](std::string_view line) {
        const std::vector<std::string_view> fields = split(line, ':');
        return fields.size() > 1 && fields[1].find("perf_event") != std::string_view::npos;
    });
}

std::string cgroup_of_task(const std::string& task_directory) {
    const std::string memberships = read_file(task_directory + "/cgroup").value_or("");
    for (const std::string_view line : split(memberships, '\n')) {
        if (line.starts_with("0::")) {
            return std::string(line.substr(3));
        }
    }
    return {};
}

std::vector<std::string> cgroups_deepest_first(const std::string& directory) {
    std::vector<std::string> subtree{directory};
    for (std::size_t next = 0; next < subtree.size(); ++next) {
        add_children(subtree[next], subtree);
    }
    std::ranges::reverse(subtree);
    return subtree;
}

OpenCgroup open_cgroup(const std::string& directory_or_name) {
    const std::optional<CgroupTree> tree = find_cgroup_tree();
    if (!tree) {
        throw Error("no cgroup v2 tree is mounted", "Mount one: mount -t cgroup2 none DIR.");
    }
    if (!perf_uses_cgroup_v2()) {
        throw Error("the perf_event controller is tied to a cgroup v1 tree, so a v2 cgroup cannot be sampled",
                    "Boot with cgroup_no_v1=perf_event, or sample the whole machine.");
    }
    const std::string name = directory_or_name.starts_with('/') ? directory_or_name : "/" + directory_or_name;
    for (const std::string& directory : {directory_or_name, tree->directory_of(name).value_or("")}) {
        UniqueFd fd{open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
        struct statfs system{};
        if (!fd || fstatfs(fd.get(), &system) != 0 || system.f_type != CGROUP2_SUPER_MAGIC) {
            continue;
        }
        if (std::optional<std::string> found =
                tree->name_of(read_link(descriptor_path(fd.get())).value_or(""))) {
            return {std::move(fd), std::move(*found)};
        }
    }
    throw Error(fmt::format("there is no cgroup '{}'", directory_or_name),
                fmt::format("Give a folder under {}, or a name as on the 0:: line of /proc/PID/cgroup.",
                            tree->mount_point));
}

}  // namespace op
