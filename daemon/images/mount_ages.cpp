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
namespace {

struct Sighting {
    Nanoseconds first = 0;
    bool has_unique_id = false;  ///< If not, it holds only until the recorder's mounts change.
    std::uint64_t last_use = 0;
};

/// Shared by all threads.
struct MountAges {
    std::mutex mutex;
    std::atomic<bool> needs_scan = true;
    UniqueFd mountinfo = open_regular_file("/proc/self/mountinfo");
    std::map<std::uint64_t, Sighting> sightings;
    std::uint64_t uses = 0;
};

MountAges& mount_ages() {
    static auto* const ages = new MountAges;  // Never destroyed, as a hung thread may outlive main().
    return *ages;
}

void note_sighting(MountId id, Nanoseconds time) {
    constexpr std::size_t max_mounts = 4096;
    MountAges& ages = mount_ages();
    const std::scoped_lock lock(ages.mutex);
    Sighting& sighting = ages.sightings.try_emplace(id.number, Sighting{time, id.is_unique}).first->second;
    sighting.first = std::min(sighting.first, time);
    sighting.last_use = ++ages.uses;
    if (ages.sightings.size() > max_mounts) {
        ages.sightings.erase(std::ranges::min_element(
            ages.sightings, {}, [](const auto& entry) { return entry.second.last_use; }));
    }
}

}  // namespace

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

bool have_mounts_changed() {
    MountAges& ages = mount_ages();
    const std::scoped_lock lock(ages.mutex);
    if (pollfd change{ages.mountinfo.get(), POLLPRI, 0}; poll(&change, 1, 0) > 0) {
        std::erase_if(ages.sightings, [](const auto& entry) { return !entry.second.has_unique_id; });
        ages.needs_scan = true;
    }
    return ages.needs_scan;
}

void scan_mounts() {
    mount_ages().needs_scan = false;
    const std::string mountinfo = read_file("/proc/self/mountinfo").value_or("");
    for (const std::string_view line : split(mountinfo, '\n')) {
        // Only these two need an age, and a network file system may hang.
        if (line.find(" - overlay ") == std::string_view::npos &&
            line.find(" - btrfs ") == std::string_view::npos) {
            continue;
        }
        if (const auto id = mount_id_of(AT_FDCWD, unescape_mount_path(split(line, ' ').at(4)))) {
            note_sighting(*id, record_clock_now());
        }
    }
}

void note_mount(int fd, Nanoseconds time) {
    if (const std::optional<MountId> id = mount_id_of(fd); id && id->is_unique) {
        note_sighting(*id, time);
    }
}

bool mount_existed_at(int fd, Nanoseconds time) {
    const std::optional<MountId> id = mount_id_of(fd);
    std::ignore = have_mounts_changed();
    MountAges& ages = mount_ages();
    const std::scoped_lock lock(ages.mutex);
    const auto found = id ? ages.sightings.find(id->number) : ages.sightings.end();
    return found != ages.sightings.end() && found->second.first <= time;
}

bool is_on_same_mount(int fd, const std::string& path) {
    const std::optional<MountId> id = mount_id_of(fd);
    return id && id == mount_id_of(AT_FDCWD, path);
}

}  // namespace op
