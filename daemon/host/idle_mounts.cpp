#include "daemon/host/idle_mounts.h"

#include "daemon/images/mount_ages.h"
#include "libop/base/file_io.h"

#include <fcntl.h>

#include <algorithm>

namespace op {
namespace {

using UsersByMount = std::map<std::uint64_t, std::vector<FileUser>>;

bool uses_mount(const FileUser& user, std::uint64_t mount) {
    // Only root may follow the link. Others must assume that it leads to the same mount.
    const std::optional<MountId> id = mount_id_of(AT_FDCWD, user.link());
    return id ? id->number == mount : read_link(user.link()).has_value();
}

/// One for each mount that has any.
std::map<std::uint64_t, FileUser> find_users(const UsersByMount& candidates) {
    std::map<std::uint64_t, FileUser> found;
    for (const auto& entry : candidates) {
        const auto user = std::ranges::find_if(
            entry.second, [&](const FileUser& candidate) { return uses_mount(candidate, entry.first); });
        if (user != entry.second.end()) {
            found[entry.first] = *user;
        }
    }
    return found;
}

}  // namespace

IdleMounts::IdleMounts(HostThreads& threads) : threads_(&threads) {
    for (const char* path : {"/", "/proc/self/exe"}) {
        own_mounts_.push_back(mount_id_of(AT_FDCWD, path).value_or(MountId{}).number);
    }
}

bool IdleMounts::find_idle() {
    checked_at_ = record_clock_now();
    idle_files_.clear();
    std::erase_if(files_, [](const auto& file) { return file.expired(); });
    UsersByMount candidates;
    for (const std::weak_ptr<ImageFile>& weak : files_) {
        const std::shared_ptr<ImageFile> file = weak.lock();
        const std::uint64_t mount = file ? file->mount_id() : 0;
        if (mount == 0 || std::ranges::count(own_mounts_, mount) != 0) {
            continue;
        }
        std::vector<FileUser>& users = candidates[mount];
        if (users.empty() && last_users_.contains(mount)) {
            users.push_back(last_users_[mount]);
        }
        users.push_back(file->last_user());
        idle_files_.push_back(weak);
    }
    if (candidates.empty()) {
        return false;
    }
    auto found = threads_->call(CallTarget::object(this),
                                [candidates = std::move(candidates)] { return find_users(candidates); });
    if (found) {
        last_users_ = std::move(*found);
    }
    std::erase_if(idle_files_, [&](const std::weak_ptr<ImageFile>& weak) {
        const std::shared_ptr<ImageFile> file = weak.lock();
        return !found || !file || last_users_.contains(file->mount_id());
    });
    return !idle_files_.empty();
}

void IdleMounts::release_idle() {
    for (const std::weak_ptr<ImageFile>& weak : std::exchange(idle_files_, {})) {
        if (const std::shared_ptr<ImageFile> file = weak.lock()) {
            file->release_unless_used_since(checked_at_);
        }
    }
}

}  // namespace op
