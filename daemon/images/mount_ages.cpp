#include "daemon/images/mount_ages.h"

#include "daemon/records/records.h"
#include "daemon/system/mountinfo.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

namespace op {

std::optional<MountId> mount_id_of(int fd, const std::string& path) {
    constexpr unsigned unique_id = 0x4000;  // STATX_MNT_ID_UNIQUE, which older headers lack.
    constexpr unsigned any_id = unique_id | STATX_MNT_ID;
    struct statx status{};
    if (statx(fd, path.c_str(), AT_EMPTY_PATH | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC, any_id, &status) != 0 ||
        (status.stx_mask & any_id) == 0) {
        return std::nullopt;
    }
    return MountId{status.stx_mnt_id, (status.stx_mask & unique_id) != 0};
}

namespace {

/// Shared by all threads.
class MountAges {
public:
    bool have_changed() {
        const std::scoped_lock lock(mutex_);
        if (pollfd change{mountinfo_.get(), POLLPRI, 0}; poll(&change, 1, 0) > 0) {
            std::erase_if(sightings_, [](const auto& entry) { return !entry.second.has_unique_id; });
            needs_scan_ = true;
        }
        return needs_scan_;
    }

    void scan() {
        needs_scan_ = false;
        const std::string mountinfo = read_file("/proc/self/mountinfo").value_or("");
        for (const std::string_view line : split(mountinfo, '\n')) {
            // Only these two need an age, and a network file system may hang.
            if (line.find(" - overlay ") == std::string_view::npos &&
                line.find(" - btrfs ") == std::string_view::npos) {
                continue;
            }
            if (const auto id = mount_id_of(AT_FDCWD, unescape_mount_path(split(line, ' ').at(4)))) {
                note(*id, record_clock_now());
            }
        }
    }

    void note(MountId id, Nanoseconds time) {
        constexpr std::size_t max_mounts = 4096;
        const std::scoped_lock lock(mutex_);
        Sighting& sighting = sightings_.try_emplace(id.number, Sighting{time, id.is_unique}).first->second;
        sighting.first = std::min(sighting.first, time);
        sighting.last_use = ++uses_;
        if (sightings_.size() > max_mounts) {
            sightings_.erase(std::ranges::min_element(
                sightings_, {}, [](const auto& entry) { return entry.second.last_use; }));
        }
    }

    bool existed_at(MountId id, Nanoseconds time) {
        std::ignore = have_changed();
        const std::scoped_lock lock(mutex_);
        const auto found = sightings_.find(id.number);
        return found != sightings_.end() && found->second.first <= time;
    }

private:
    struct Sighting {
        Nanoseconds first = 0;
        bool has_unique_id = false;  ///< If not, it holds only until the recorder's mounts change.
        std::uint64_t last_use = 0;
    };

    std::mutex mutex_;
    std::atomic<bool> needs_scan_ = true;
    UniqueFd mountinfo_ = open_regular_file("/proc/self/mountinfo");
    std::map<std::uint64_t, Sighting> sightings_;
    std::uint64_t uses_ = 0;
};

MountAges& mount_ages() {
    static auto* const ages = new MountAges;  // Never destroyed, as a hung thread may outlive main().
    return *ages;
}

}  // namespace

bool have_mounts_changed() {
    return mount_ages().have_changed();
}

void scan_mounts() {
    mount_ages().scan();
}

void note_mount(int fd, Nanoseconds time) {
    if (const std::optional<MountId> id = mount_id_of(fd); id && id->is_unique) {
        mount_ages().note(*id, time);
    }
}

bool mount_existed_at(int fd, Nanoseconds time) {
    const std::optional<MountId> id = mount_id_of(fd);
    return id && mount_ages().existed_at(*id, time);
}

bool is_on_same_mount(int fd, const std::string& path) {
    const std::optional<MountId> id = mount_id_of(fd);
    return id && id == mount_id_of(AT_FDCWD, path);
}

}  // namespace op
