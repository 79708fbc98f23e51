#include "libop/elf/eh_frame.h"

#include "libop/elf/byte_cursor.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <unordered_map>

namespace op {
namespace {

constexpr unsigned format_mask = 0x0f;

std::string_view bytes_of(const std::uint8_t* start, std::size_t size) {
    return {reinterpret_cast<const char*>(start), size};
}

std::uint64_t read_encoded(ByteCursor& cursor, unsigned encoding, unsigned address_size) {
    switch (encoding & format_mask) {
        case DW_EH_PE_absptr:
            return cursor.number(address_size);
        case DW_EH_PE_uleb128:
            return cursor.uleb128();
        case DW_EH_PE_sleb128:
            return cursor.sleb128();
        case DW_EH_PE_udata2:
            return cursor.number(2);
        case DW_EH_PE_sdata2:
            return cursor.signed_number(2);
        case DW_EH_PE_udata4:
            return cursor.number(4);
        case DW_EH_PE_sdata4:
            return cursor.signed_number(4);
        case DW_EH_PE_udata8:
        case DW_EH_PE_sdata8:
            return cursor.number(8);
        default:
            cursor.fail();
            return 0;
    }
}

/// How the entries that share `common` encode their addresses. libdw splits the entries but leaves this.
unsigned address_encoding(const Dwarf_CIE& common, unsigned address_size) {
    ByteCursor data(bytes_of(common.augmentation_data, common.augmentation_data_size));
    for (const char letter : std::string_view(common.augmentation)) {
        if (letter == 'R') {
            return data.empty() ? unsigned{DW_EH_PE_omit} : data.byte();
        }
        if (letter == 'L') {
            data.byte();
        } else if (letter == 'P') {
            const unsigned personality_encoding = data.byte();
            read_encoded(data, personality_encoding, address_size);
        } else if (letter != 'z' && letter != 'S') {
            return DW_EH_PE_omit;
        }
    }
    return DW_EH_PE_absptr;
}

/// `place` is where the entry's first field is loaded.
std::optional<ElfRange> range_of(const Dwarf_FDE& entry, ElfAddress place, unsigned encoding,
                                 unsigned address_size) {
    const unsigned base = encoding & ~format_mask;
    if ((base != DW_EH_PE_absptr && base != DW_EH_PE_pcrel) || entry.end < entry.start) {
        return std::nullopt;
    }
    ByteCursor cursor(bytes_of(entry.start, static_cast<std::size_t>(entry.end - entry.start)));
    ElfAddress start =
        (base == DW_EH_PE_pcrel ? place : ElfAddress{}) + read_encoded(cursor, encoding, address_size);
    const std::uint64_t size = read_encoded(cursor, encoding, address_size);
    if (address_size == 4) {
        start.value &= UINT32_MAX;
    }
    if (cursor.failed() || size == 0) {
        return std::nullopt;
    }
    return ElfRange{start, size};
}

}  // namespace

std::vector<ElfRange> read_frame_ranges(const ElfFile& image) {
    const ElfSection* section = image.find_section(".eh_frame");
    if (image.contents(section).empty()) {
        return {};
    }
    Elf_Data* data = elf_getdata(elf_getscn(image.handle(), section->index), nullptr);
    const auto* identity = reinterpret_cast<const unsigned char*>(elf_getident(image.handle(), nullptr));
    const std::vector<ElfRange> code = image.code_ranges();

    std::vector<ElfRange> ranges;
    std::unordered_map<Dwarf_Off, unsigned> encodings;
    Dwarf_CFI_Entry entry{};
    for (Dwarf_Off offset = 0, next = 0;
         dwarf_next_cfi(identity, data, true, offset, &next, &entry) == 0 && next > offset; offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            encodings[offset] = address_encoding(entry.cie, image.address_size());
        } else if (const auto encoding = encodings.find(entry.fde.CIE_pointer); encoding != encodings.end()) {
            const auto position = entry.fde.start - static_cast<const std::uint8_t*>(data->d_buf);
            const ElfAddress place = section->start + static_cast<std::uint64_t>(position);
            const auto range = range_of(entry.fde, place, encoding->second, image.address_size());
            if (range && find_covering<ElfRange>(code, range->start) != nullptr) {
                ranges.push_back(*range);
            }
        }
    }
    std::ranges::stable_sort(ranges, {}, &ElfRange::start);
    return ranges;
}

}  // namespace op
