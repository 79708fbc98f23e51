#include "daemon/host/idle_mounts.h"

#include "daemon/images/mount_ages.h"

#include <fcntl.h>

#include <algorithm>

namespace op {

IdleMounts::IdleMounts(HostThreads& threads) : threads_(&threads), own_mounts_{0} {
    for (const char* path : {"/", "/proc/self/exe"}) {
        own_mounts_.push_back(mount_id_of(AT_FDCWD, path).value_or(MountId{}).number);
    }
}

void IdleMounts::add(const std::shared_ptr<ImageFile>& file) {
    if (!file->info().path.starts_with("/memfd:")) {
        files_.push_back(file);
    }
}

void IdleMounts::check_use(const MappingRef& mapping, std::uint64_t mount) {
    if (!idle_.contains(mount)) {
        return;
    }
    const auto check = [=]() -> std::optional<MappingRef> {
        const std::optional<MappingRef> current = find_in_proc(mapping);
        // Only root may follow the link. Others must assume that it leads to the same mount.
        const std::optional<MountId> id = current ? mount_id_of(AT_FDCWD, current->link()) : std::nullopt;
        return id && id->number != mount ? std::nullopt : current;
    };
    // A process that does not answer has not unmapped anything.
    const std::optional<MappingRef> found =
        threads_->call(CallTarget::process(mapping.task.pid), check).value_or(std::optional(mapping));
    if (found) {
        mappings_[mount] = *found;
        idle_.erase(mount);
    }
}

bool IdleMounts::find_idle(const ForEachMapping& for_each_mapping) {
    checked_at_ = record_clock_now();
    idle_.clear();
    std::erase_if(files_, [](const auto& file) { return file.expired(); });
    for (const std::weak_ptr<ImageFile>& weak : files_) {
        if (const auto file = weak.lock(); file && std::ranges::count(own_mounts_, file->mount_id()) == 0) {
            idle_[file->mount_id()].push_back(weak);
        }
    }
    for (const auto& [mount, mapping] : std::exchange(mappings_, {})) {
        check_use(mapping, mount);
    }
    if (!idle_.empty()) {
        for_each_mapping([this](const ImageFile& file, const MappingRef& mapping) {
            check_use(mapping, file.mount_id());
        });
    }
    // The tracker has yet to see the newest mappings.
    for (const std::weak_ptr<ImageFile>& weak : files_) {
        if (const std::shared_ptr<ImageFile> file = weak.lock()) {
            check_use(file->last_mapping(), file->mount_id());
        }
    }
    return !idle_.empty();
}

void IdleMounts::release_idle() {
    for (const auto& [mount, files] : std::exchange(idle_, {})) {
        for (const std::weak_ptr<ImageFile>& weak : files) {
            if (const std::shared_ptr<ImageFile> file = weak.lock()) {
                file->release_unless_used_since(checked_at_);
            }
        }
    }
}

}  // namespace op
