#include "daemon/images/image_file.h"

#include "daemon/images/mount_ages.h"
#include "daemon/system/proc_scan.h"
#include "libop/base/file_io.h"
#include "libop/base/file_owner.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/sysmacros.h>

namespace op {
namespace {

constexpr std::size_t head_size = 4096;

UniqueFd open_handle(const std::string& path) {
    return UniqueFd{open(path.c_str(), O_PATH | O_CLOEXEC)};
}

Nanoseconds from_statx(const statx_timestamp& time) {
    return static_cast<Nanoseconds>(time.tv_sec) * second + time.tv_nsec;
}

/// Does not ask the server of a network or FUSE file system.
std::optional<FileStamp> cached_stamp_of(int fd) {
    struct statx status{};
    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &status) != 0) {
        return std::nullopt;
    }
    return FileStamp{makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino, status.stx_size,
                     from_statx(status.stx_mtime), from_statx(status.stx_ctime)};
}

}  // namespace

Nanoseconds birth_time_of(int fd) {
    struct statx status{};
    const bool is_known =
        statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) == 0 && (status.stx_mask & STATX_BTIME) != 0;
    return is_known ? from_statx(status.stx_btime) : 0;
}

FileInfo read_file_info(int fd, std::string path) {
    const FileStamp stamp = stamp_of(fd).value_or(FileStamp{});
    const std::string head = read_at(fd, 0, head_size);
    const FileSystem system = file_system_of(fd, stamp);
    return {.path = std::move(path),
            .stamp = stamp,
            .first_page_hash = std::hash<std::string>{}(head),
            .is_elf = head.starts_with(ELFMAG),
            .owner = owner_of_file(fd),
            .file_system = system,
            .birth_time = system == FileSystem::overlay ? birth_time_of(fd) : 0};
}

std::string MappingRef::link() const {
    return fmt::format("/proc/{}/map_files/{:x}-{:x}", task.tid, start.value, end.value);
}

std::optional<MappingRef> find_in_proc(MappingRef mapping) {
    if (read_link(mapping.link())) {
        return mapping;
    }
    // The thread may have ended, and the loader may have mapped other segments over a part of the range.
    for (const CodeMapped& mapped : read_process_mappings(mapping.task).mappings) {
        const MappingRef found{mapped.task, mapped.start, mapped.end};
        if (mapped.inode != 0 && mapped.start < mapping.end && mapping.start < mapped.end &&
            read_link(found.link())) {
            return found;
        }
    }
    return std::nullopt;
}

ImageFile::ImageFile(FileInfo info, int fd) : info_(std::move(info)), is_by_path_(fd < 0) {
    if (UniqueFd handle = is_by_path_ ? UniqueFd{} : open_handle(descriptor_path(fd))) {
        mount_id_ = mount_id_of(handle.get()).value_or(MountId{}).number;
        last_handle_ = handle_ = std::make_shared<UniqueFd>(std::move(handle));
    }
}

ImageFile::Handle ImageFile::handle() const {
    const std::scoped_lock lock(mutex_);
    return handle_;
}

bool ImageFile::may_be_available() const {
    const std::scoped_lock lock(mutex_);
    return handle_ || record_clock_now() >= retry_at_;
}

bool ImageFile::lacks_descriptor() const {
    const std::scoped_lock lock(mutex_);
    return !handle_ && lacks_descriptor_;
}

std::optional<FileStamp> ImageFile::cached_stamp() const {
    const Handle held = handle();
    return held ? cached_stamp_of(held->get()) : std::nullopt;
}

void ImageFile::note_mapping(const MappingRef& mapping) {
    const std::scoped_lock lock(mutex_);
    retry_at_ = mapping.task.pid == mapping_.task.pid ? retry_at_ : 0;
    mapping_ = mapping;
    used_at_ = record_clock_now();
}

MappingRef ImageFile::last_mapping() const {
    const std::scoped_lock lock(mutex_);
    return mapping_;
}

std::uint64_t ImageFile::mount_id() const {
    const std::scoped_lock lock(mutex_);
    return handle_ ? mount_id_ : 0;
}

void ImageFile::release_if_short_of_fds(FileNeed need) {
    const std::scoped_lock lock(mutex_);
    if (handle_ && !may_keep_open(handle_->get(), need)) {
        handle_ = nullptr;
        lacks_descriptor_ = true;
    }
}

void ImageFile::release_unless_used_since(Nanoseconds time) {
    const std::scoped_lock lock(mutex_);
    if (used_at_ < time) {
        handle_ = nullptr;
    }
}

ImageFile::Verified ImageFile::verified() const {
    const std::scoped_lock lock(mutex_);
    return verified_;
}

void ImageFile::note_verified(const Verified& verified) {
    const std::scoped_lock lock(mutex_);
    verified_ = verified;
}

/// Through its process first, so that the mount which is kept busy is one that the process keeps busy too.
UniqueFd ImageFile::find_again() const {
    const MappingRef last = last_mapping();
    const MappingRef mapping = find_in_proc(last).value_or(last);
    for (const std::string& path :
         {mapping.link(), fmt::format("/proc/{}/exe", mapping.task.tid),
          fmt::format("/proc/{}/root{}", mapping.task.tid, info_.path), info_.path}) {
        UniqueFd handle = open_handle(path);
        if (const std::optional<FileStamp> stamp = cached_stamp_of(handle.get());
            stamp && stamp->device == info_.stamp.device && stamp->inode == info_.stamp.inode) {
            return handle;
        }
    }
    return {};
}

ImageFile::Handle ImageFile::hold() {
    std::unique_lock lock(mutex_);
    if (const Handle held = last_handle_.lock()) {
        return is_by_path_ ? held : handle_ = held;
    }
    lock.unlock();
    Handle found = std::make_shared<UniqueFd>(find_again());
    const std::uint64_t mount = mount_id_of(found->get()).value_or(MountId{}).number;
    lock.lock();
    lacks_descriptor_ = *found && !may_keep_open(found->get(), FileNeed::sampled);
    if (!*found || lacks_descriptor_) {
        retry_at_ = record_clock_now() + second;
        return nullptr;
    }
    last_handle_ = found;
    handle_ = is_by_path_ ? nullptr : found;
    mount_id_ = mount;
    return found;
}

UniqueFd ImageFile::open() {
    const Handle held = hold();
    return held ? open_regular_file(descriptor_path(held->get())) : UniqueFd{};
}

bool ImageFile::is_unchanged(int fd) const {
    const FileStamp& then = info_.stamp;
    const FileStamp now = stamp_of(fd).value_or(FileStamp{});
    return now.size == then.size && now.modified == then.modified &&
           (now.changed == then.changed ||
            std::hash<std::string>{}(read_at(fd, 0, head_size)) == info_.first_page_hash);
}

}  // namespace op
