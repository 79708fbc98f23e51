// The file behind an image.
//
// It is held by an O_PATH descriptor, which keeps a deleted file readable and, unlike an open file, can be
// closed without a word to its file system. The hold is released when descriptors are short or its mount
// would be kept busy, and is taken again when it is needed.
#pragma once

#include "daemon/images/mapped_inode.h"
#include "daemon/system/descriptor_budget.h"
#include "libop/base/unique_fd.h"

#include <memory>
#include <mutex>

namespace op {

/// As it was when it was first opened.
struct FileFacts {
    std::string path;  ///< As its process saw it.
    FileStamp stamp;
    std::size_t head_hash = 0;  ///< Of its first page, which has the build ID.
    bool is_elf = false;
    std::uint32_t owner = 0;
    FileSystem file_system = FileSystem::plain;
    Nanoseconds birth_time = 0;    ///< Only on an overlay, where a copy-up changes it.
    bool has_unique_inode = true;  ///< No other file's mappings are reported with its device and inode.
};

[[nodiscard]] FileFacts read_file_facts(int fd, std::string path);

/// 0 if the file system keeps none.
[[nodiscard]] Nanoseconds birth_time_of(int fd);

/// Where some process has a file mapped.
struct FileUser {
    TaskRef task;
    RuntimeAddress start;
    RuntimeAddress end;

    /// The mapping's link in /proc.
    [[nodiscard]] std::string link() const;
};

/// Any thread may use it.
class ImageFile {
public:
    using Handle = std::shared_ptr<const UniqueFd>;

    /// Holds the file that `fd` is open on. With no `fd` it is never held, but opened by path each time.
    explicit ImageFile(FileFacts facts, int fd = -1);

    [[nodiscard]] const FileFacts& facts() const { return facts_; }

    // These never block.

    /// Null while it is released.
    [[nodiscard]] Handle handle() const;
    /// False for a while after hold() has failed.
    [[nodiscard]] bool may_be_available() const;
    /// Whether hold() failed for want of descriptors.
    [[nodiscard]] bool lacks_descriptor() const;
    /// By what the kernel has cached. False while it is released.
    [[nodiscard]] bool has_same_stamp() const;

    void note_user(const FileUser& user);
    [[nodiscard]] FileUser last_user() const;
    /// Of the held file. 0 if unknown.
    [[nodiscard]] std::uint64_t mount_id() const;

    void release_unless_room(FileNeed need);
    void release_unless_used_since(Nanoseconds time);

    /// When it was last seen to be unchanged.
    [[nodiscard]] Nanoseconds verified_at() const;
    void note_verified(Nanoseconds time);

    // These may hang.

    /// Null if it has gone, or there is no descriptor to spare.
    Handle hold();
    /// For reading. Empty if it cannot be held.
    [[nodiscard]] UniqueFd open();
    /// Whether `fd`, from open(), still has the bytes that the file had at first.
    [[nodiscard]] bool is_unchanged(int fd) const;

private:
    [[nodiscard]] UniqueFd find_again() const;
    void set_handle(Handle handle);

    const FileFacts facts_;
    const bool is_by_path_;
    mutable std::mutex mutex_;
    Handle handle_;
    std::weak_ptr<const UniqueFd> last_handle_;  ///< Someone may have kept it open.
    std::uint64_t mount_id_ = 0;
    FileUser user_;
    Nanoseconds used_at_ = 0;
    Nanoseconds verified_at_ = 0;
    Nanoseconds retry_at_ = 0;
    bool lacks_descriptor_ = false;
};

}  // namespace op
