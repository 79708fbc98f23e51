#include "daemon/images/image_elf.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/statvfs.h>

namespace op {

std::unique_ptr<ElfFile> open_elf_of(const MappedImage& image) {
    UniqueFd fd = image.file ? image.file->open() : UniqueFd{};
    return fd && image.file->is_unchanged(fd.get()) ? ElfFile::open(std::move(fd)) : nullptr;
}

DebugSearch debug_search_for(const MappedImage& image) {
    if (image.mapped_by == 0) {
        return {image.info.path};
    }
    return {image.info.path, {"/", fmt::format("/proc/{}/root", image.mapped_by)}};
}

std::vector<LoadedRange> loaded_ranges(const ElfFile& elf) {
    constexpr std::size_t max_ranges = 64;
    std::vector<LoadedRange> ranges;
    for (const bool wants_code : {true, false}) {
        for (const ElfSegment& segment : elf.segments()) {
            if (segment.type == PT_LOAD && ((segment.flags & PF_X) != 0) == wants_code &&
                ranges.size() < max_ranges) {
                ranges.push_back({segment.offset, segment.start, segment.file_size});
            }
        }
    }
    return ranges;
}

bool is_large_for_free_space(const ImageFile& file) {
    constexpr std::uint64_t min_copies = 4;
    const ImageFile::Handle handle = file.handle();
    struct statvfs system{};
    return handle && fstatvfs(handle->get(), &system) == 0 && (system.f_flag & ST_RDONLY) == 0 &&
           system.f_blocks != 0 && system.f_bavail * system.f_frsize / min_copies < file.info().stamp.size;
}

UnwindTable::UnwindTable(const ElfFile& image, const ElfFile& holder, FrameTable::Kind kind)
    : frames(holder, kind),
      segments(loaded_ranges(image)),
      abi(user_abi(image.machine(), image.address_size() == 8)),
      entry(image.entry()) {
    if (const auto table = kind == FrameTable::Kind::eh_frame ? GoTable::read(image) : std::nullopt) {
        go.emplace(*table);
    }
    is_unknown_go = !go && GoTable::is_go(image);
}

std::shared_ptr<const UnwindTable> load_unwind_table(const MappedImage& image, FrameTable::Kind kind) {
    const std::unique_ptr<ElfFile> elf = open_elf_of(image);
    if (!elf) {
        return nullptr;
    }
    const bool is_elsewhere =
        kind == FrameTable::Kind::debug_frame && elf->find_debug_section(".debug_frame") == nullptr;
    const std::unique_ptr<ElfFile> other =
        is_elsewhere ? find_debug_file(*elf, debug_search_for(image)) : nullptr;
    return std::make_shared<UnwindTable>(*elf, other ? *other : *elf, kind);
}

}  // namespace op
