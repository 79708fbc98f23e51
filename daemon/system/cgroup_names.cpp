#include "daemon/system/cgroup_names.h"

#include "libop/base/file_io.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cstring>

namespace op {

std::string_view CgroupNames::name_of(CgroupId id) {
    if (const auto known = names_.find(id); known != names_.end()) {
        return known->second;
    }
    constexpr std::size_t max_remembered = 16384;  // Some machines make a cgroup for every job.
    if (names_.size() > max_remembered) {
        names_.clear();
    }
    if (!tree_.mount_point.empty() && id != 0) {
        if (const std::optional<std::string> name = find_by_handle(id)) {
            names_[id] = *name;
        } else {
            walk_tree();
        }
    }
    return names_[id];
}

/// Nothing if handles may not be used; an empty name if the cgroup is gone.
std::optional<std::string> CgroupNames::find_by_handle(CgroupId id) const {
    constexpr int kernfs_handle = 0xfe;
    alignas(file_handle) std::array<char, sizeof(file_handle) + sizeof id> storage{};
    auto* handle = reinterpret_cast<file_handle*>(storage.data());
    handle->handle_bytes = sizeof id;
    handle->handle_type = kernfs_handle;
    std::memcpy(&storage[sizeof(file_handle)], &id, sizeof id);

    const UniqueFd mount{open(tree_.mount_point.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    const UniqueFd directory{open_by_handle_at(mount.get(), handle, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (!directory) {
        return errno == ESTALE ? std::optional<std::string>("") : std::nullopt;
    }
    return tree_.name_of(read_link(descriptor_path(directory.get())).value_or("")).value_or("");
}

void CgroupNames::walk_tree() {
    for (const std::string& directory : cgroups_deepest_first(tree_.mount_point)) {
        // A cgroup's id is its inode number.
        if (struct stat status{}; lstat(directory.c_str(), &status) == 0) {
            names_[status.st_ino] = tree_.name_of(directory).value_or("");
        }
    }
}

}  // namespace op
