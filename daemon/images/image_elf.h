// What the recorder reads from an image's ELF file. All of it may hang on the file system.
#pragma once

#include "daemon/images/image.h"
#include "daemon/records/user_registers.h"
#include "libop/elf/debug_file.h"
#include "libop/elf/eh_frame.h"
#include "libop/go/go_frames.h"

namespace op {

/// Null if the file has gone, has been overwritten, or is not ELF.
[[nodiscard]] std::unique_ptr<ElfFile> open_elf_of(const MappedImage& image);

[[nodiscard]] DebugSearch debug_search_for(const MappedImage& image);

/// Code first, as ElfFile::address_of() prefers it.
[[nodiscard]] std::vector<LoadedRange> loaded_ranges(const ElfFile& elf);

/// Whether the file is large for the free space around it. An open file keeps its space when it is deleted.
[[nodiscard]] bool is_large_for_free_space(const ImageFile& file);

/// A copy in memory, so that unwinding keeps no file open.
struct UnwindTable {
    /// `holder` has the table: the image itself, or its debug file.
    UnwindTable(const ElfFile& image, const ElfFile& holder, FrameTable::Kind kind);

    [[nodiscard]] std::size_t bytes_held() const { return frames.bytes_held() + (go ? go->bytes_held() : 0); }

    FrameTable frames;
    std::optional<GoFrames> go;  ///< It comes with .eh_frame.
    bool is_unknown_go = false;  ///< It is from a version of Go whose table cannot be read.
    std::vector<LoadedRange> segments;
    UserAbi abi;
    ElfAddress entry;
};

/// Null if open_elf_of() is.
[[nodiscard]] std::shared_ptr<const UnwindTable> load_unwind_table(const MappedImage& image,
                                                                   FrameTable::Kind kind);

}  // namespace op
