// The parts of ElfFile that identify it: the build ID and the soname.
#include "libop/base/file_io.h"
#include "libop/elf/build_id.h"
#include "libop/elf/byte_cursor.h"
#include "libop/elf/elf_file.h"

#include <elf.h>

namespace op {
namespace {

constexpr std::uint64_t max_note_bytes = 1U << 20U;
constexpr std::uint64_t max_build_id_length = 256;

}  // namespace

std::string find_build_id_note(std::string_view notes, std::uint64_t alignment) {
    ByteCursor cursor(notes);
    const auto skip_padding = [&] { cursor.take((cursor.rest().size() - notes.size()) % alignment); };
    while (!cursor.empty()) {
        const std::uint64_t owner_size = cursor.number(4);
        const std::uint64_t value_size = cursor.number(4);
        const std::uint64_t type = cursor.number(4);
        const std::string_view owner = cursor.take(owner_size);
        skip_padding();
        const std::string_view value = cursor.take(value_size);
        if (type == NT_GNU_BUILD_ID && owner == std::string_view(ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) &&
            value.size() <= max_build_id_length) {
            return std::string(value);
        }
        skip_padding();
    }
    return {};
}

std::string ElfFile::build_id() const {
    std::string id;
    std::uint64_t bytes_left = max_note_bytes;
    const auto search = [&](FileOffset offset, std::uint64_t size, std::uint64_t alignment) {
        if (id.empty() && size <= bytes_left) {
            bytes_left -= size;
            id = find_build_id_note(read_at(fd(), offset.value, size), alignment == 8 ? 8 : 4);
        }
    };
    // Sections come first: a separate debug file keeps its image's segment headers, with stale offsets.
    for (const ElfSection& section : sections_) {
        if (section.type == SHT_NOTE) {
            search(section.offset, section.size, section.alignment);
        }
    }
    for (const ElfSegment& segment : segments_) {
        if (segment.type == PT_NOTE) {
            search(segment.offset, segment.file_size, segment.alignment);
        }
    }
    return id;
}

std::string ElfFile::shared_object_name() const {
    const ElfSection* dynamic = find_section_of_type(SHT_DYNAMIC);
    if (dynamic == nullptr || dynamic->link >= sections_.size()) {
        return {};
    }
    ByteCursor entries(contents(dynamic));
    while (!entries.empty()) {
        const std::uint64_t tag = entries.number(address_size_);
        const std::uint64_t value = entries.number(address_size_);
        if (tag == DT_SONAME) {
            return std::string(string_in_table(contents(&sections_[dynamic->link]), value));
        }
    }
    return {};
}

}  // namespace op
