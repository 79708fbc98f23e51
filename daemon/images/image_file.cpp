#include "daemon/images/image_file.h"

#include "daemon/images/mount_ages.h"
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

FileFacts read_file_facts(int fd, std::string path) {
    const FileStamp stamp = stamp_of(fd).value_or(FileStamp{});
    const std::string head = read_at(fd, 0, head_size);
    const FileSystem system = file_system_of(fd, stamp);
    return {.path = std::move(path),
            .stamp = stamp,
            .head_hash = std::hash<std::string>{}(head),
            .is_elf = head.starts_with(ELFMAG),
            .owner = owner_of_file(fd),
            .file_system = system,
            .birth_time = system == FileSystem::overlay ? birth_time_of(fd) : 0};
}

std::string FileUser::link() const {
    return fmt::format("/proc/{}/map_files/{:x}-{:x}", task.tid, start.value, end.value);
}

ImageFile::ImageFile(FileFacts facts, int fd) : facts_(std::move(facts)), is_by_path_(fd < 0) {
    if (UniqueFd handle = is_by_path_ ? UniqueFd{} : open_handle(descriptor_path(fd))) {
        set_handle(std::make_shared<UniqueFd>(std::move(handle)));
    }
}

void ImageFile::set_handle(Handle handle) {
    mount_id_ = mount_id_of(handle->get()).value_or(MountId{}).number;
    last_handle_ = handle_ = std::move(handle);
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

bool ImageFile::has_same_stamp() const {
    const Handle held = handle();
    return held && cached_stamp_of(held->get()) == facts_.stamp;
}

void ImageFile::note_user(const FileUser& user) {
    const std::scoped_lock lock(mutex_);
    retry_at_ = user.task.pid == user_.task.pid ? retry_at_ : 0;
    user_ = user;
    used_at_ = record_clock_now();
}

FileUser ImageFile::last_user() const {
    const std::scoped_lock lock(mutex_);
    return user_;
}

std::uint64_t ImageFile::mount_id() const {
    const std::scoped_lock lock(mutex_);
    return handle_ ? mount_id_ : 0;
}

void ImageFile::release_unless_room(FileNeed need) {
    const std::scoped_lock lock(mutex_);
    if (handle_ && !may_keep_open(handle_->get(), need)) {
        handle_.reset();
        lacks_descriptor_ = true;
    }
}

void ImageFile::release_unless_used_since(Nanoseconds time) {
    const std::scoped_lock lock(mutex_);
    if (used_at_ < time) {
        handle_.reset();
    }
}

Nanoseconds ImageFile::verified_at() const {
    const std::scoped_lock lock(mutex_);
    return verified_at_;
}

void ImageFile::note_verified(Nanoseconds time) {
    const std::scoped_lock lock(mutex_);
    verified_at_ = time;
}

/// Through its process first, so that the mount which is kept busy is one that the process keeps busy too.
UniqueFd ImageFile::find_again() const {
    const FileUser user = last_user();
    for (const std::string& path :
         {user.link(), fmt::format("/proc/{}/exe", user.task.tid),
          fmt::format("/proc/{}/root{}", user.task.tid, facts_.path), facts_.path}) {
        UniqueFd handle = open_handle(path);
        if (const std::optional<FileStamp> stamp = cached_stamp_of(handle.get());
            stamp && stamp->device == facts_.stamp.device && stamp->inode == facts_.stamp.inode) {
            return handle;
        }
    }
    return {};
}

ImageFile::Handle ImageFile::hold() {
    std::unique_lock lock(mutex_);
    if (Handle held = last_handle_.lock()) {
        return is_by_path_ ? held : handle_ = held;
    }
    lock.unlock();
    Handle found = std::make_shared<UniqueFd>(find_again());
    lock.lock();
    lacks_descriptor_ = *found && !may_keep_open(found->get(), FileNeed::sampled);
    if (!*found || lacks_descriptor_) {
        retry_at_ = record_clock_now() + second;
        return nullptr;
    }
    last_handle_ = found;
    if (!is_by_path_) {
        set_handle(found);
    }
    return found;
}

UniqueFd ImageFile::open() {
    const Handle held = hold();
    return held ? open_regular_file(descriptor_path(held->get())) : UniqueFd{};
}

bool ImageFile::is_unchanged(int fd) const {
    const FileStamp& then = facts_.stamp;
    const FileStamp now = stamp_of(fd).value_or(FileStamp{});
    return now.size == then.size && now.modified == then.modified &&
           (now.changed == then.changed ||
            std::hash<std::string>{}(read_at(fd, 0, head_size)) == facts_.head_hash);
}

}  // namespace op
