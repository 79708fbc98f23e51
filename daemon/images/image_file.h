// The file behind an image.
//
// It is held by an O_PATH descriptor, which keeps a deleted file readable and, unlike an open file, is
// closed without a request to a FUSE or NFS server. The hold is released when descriptors are short or its
// mount would be kept busy, and is taken again when it is needed.
#pragma once

#include "daemon/images/mapped_inode.h"
#include "daemon/system/descriptor_budget.h"
#include "libop/base/unique_fd.h"

#include <memory>
#include <mutex>

namespace op {

/// As it was when it was first opened.
struct FileInfo {
    std::string path;  ///< As its process saw it.
    FileStamp stamp;
    std::size_t first_page_hash = 0;  ///< Of its first page, which has the build ID.
    bool is_elf = false;
    std::uint32_t owner = 0;
    FileSystem file_system = FileSystem::plain;
    Nanoseconds birth_time = 0;    ///< Only on an overlay, where a copy-up changes it.
    bool has_unique_inode = true;  ///< No other file's mappings are reported with its device and inode.
};

[[nodiscard]] FileInfo read_file_info(int fd, std::string path);

/// 0 if the file system keeps none.
[[nodiscard]] Nanoseconds birth_time_of(int fd);

/// Where some process has a file mapped.
struct MappingRef {
    TaskRef task;
    RuntimeAddress start;
    RuntimeAddress end;

    /// The mapping's link in /proc.
    [[nodiscard]] std::string link() const;
};

/// The mapping of a file that the process now has in that range, with its present bounds. It may hang.
[[nodiscard]] std::optional<MappingRef> find_in_proc(MappingRef mapping);

/// Any thread may use it.
class ImageFile {
public:
    using Handle = std::shared_ptr<const UniqueFd>;

    /// Holds the file that `fd` is open on. With no `fd` it is never held, but opened by path each time.
    explicit ImageFile(FileInfo info, int fd = -1);

    [[nodiscard]] const FileInfo& info() const { return info_; }

    // These do not wait for the file system.

    /// Null while it is released.
    [[nodiscard]] Handle handle() const;
    /// False for a while after hold() has failed.
    [[nodiscard]] bool may_be_available() const;
    /// Whether hold() failed for want of descriptors.
    [[nodiscard]] bool lacks_descriptor() const;
    /// By what the kernel has cached. Empty while it is released.
    [[nodiscard]] std::optional<FileStamp> cached_stamp() const;

    void note_mapping(const MappingRef& mapping);
    [[nodiscard]] MappingRef last_mapping() const;
    /// Of the held file. 0 if unknown.
    [[nodiscard]] std::uint64_t mount_id() const;

    void release_if_short_of_fds(FileNeed need);
    void release_unless_used_since(Nanoseconds time);

    /// When it was last seen to have its first bytes, and its stamp then. A rename changes the stamp.
    struct Verified {
        Nanoseconds time = 0;
        FileStamp stamp;
    };
    [[nodiscard]] Verified verified() const;
    void note_verified(const Verified& verified);

    // These may hang.

    /// Null if it has gone, or there is no descriptor to spare.
    Handle hold();
    /// For reading. Empty if it cannot be held.
    [[nodiscard]] UniqueFd open();
    /// Whether `fd`, from open(), still has the bytes that the file had at first.
    [[nodiscard]] bool is_unchanged(int fd) const;

private:
    [[nodiscard]] UniqueFd find_again() const;

    const FileInfo info_;
    const bool is_by_path_;
    mutable std::mutex mutex_;
    Handle handle_;
    std::weak_ptr<const UniqueFd> last_handle_;  ///< Someone may have kept it open.
    std::uint64_t mount_id_ = 0;
    MappingRef mapping_;
    Nanoseconds used_at_ = 0;
    Verified verified_{0, info_.stamp};
    Nanoseconds retry_at_ = 0;
    bool lacks_descriptor_ = false;
};

}  // namespace op
