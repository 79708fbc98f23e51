#pragma once

#include "daemon/images/mapped_inode.h"
#include "libop/base/clock.h"
#include "libop/base/unique_fd.h"
#include "libop/format/tables.h"

#include <memory>
#include <string>

namespace op {

struct JitHome;

/// An image that some address space maps. It lives, and holds its file open, as long as one does.
///
/// Only its last four members change once it has been described, so the keeper's thread may read the rest.
struct TrackedImage {
    ImageInfo info;
    UniqueFd file;  ///< The very file that was mapped.
    FileSystem file_system = FileSystem::plain;
    bool has_unique_inode = true;  ///< No other file's mappings are reported with its device and inode.
    Nanoseconds created = 0;       ///< On an overlay, the birth time of the layer's file.
    bool is_elf = false;
    bool is_let_go = false;     ///< Its file was closed to save a descriptor, until its first sample.
    std::size_t head_hash = 0;  ///< Of its first page, which has the build ID.
    std::string symbol_table;   ///< Encoded for the image store; for kernel code, and code that has no file.
    std::string problem;        ///< Why there is neither, as a clause.
    std::uint32_t mapped_by = 0;  ///< A pid through which its debug file may be found.

    std::string anonymous_name;               ///< Such as "anon" or "[heap]".
    std::shared_ptr<const JitHome> jit_home;  ///< For anonymous memory.

    [[nodiscard]] bool is_anonymous() const { return info.kind == ImageKind::anonymous; }

    Nanoseconds unchanged_at = 0;  ///< When its file was last seen to be as it was opened.

    /// Its id, if the tables with this serial number have described it.
    struct {
        std::uint32_t serial = 0;
        ImageId id{};
        std::shared_ptr<const std::pmr::string> sample_file;
    } described;

    /// The keeper's own: spares it hashing an image that is described again.
    mutable std::optional<ImageContent> last_kept;
    mutable bool awaits_room = false;  ///< `last_kept` is only a part of what should be kept.
};

}  // namespace op
