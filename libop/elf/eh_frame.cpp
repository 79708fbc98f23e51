#include "libop/elf/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <array>

namespace op {
namespace {

constexpr unsigned format_mask = 0x0f;
constexpr std::size_t max_table_size = std::size_t{256} << 20U;

std::string_view bytes_of(const std::uint8_t* start, std::size_t size) {
    return {reinterpret_cast<const char*>(start), size};
}

std::string_view bytes_between(const std::uint8_t* start, const std::uint8_t* end) {
    return end > start ? bytes_of(start, static_cast<std::size_t>(end - start)) : std::string_view{};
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

/// The DW_EH_PE_* encoding of the addresses in this CIE's FDEs. libdw does not decode it.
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
        } else if (std::string_view("zSBG").find(letter) == std::string_view::npos) {  // These have no data.
            return DW_EH_PE_omit;
        }
    }
    return DW_EH_PE_absptr;
}

FrameCie parse_cie(const Dwarf_CIE& entry, unsigned address_size) {
    const std::string_view letters = entry.augmentation;
    return {.code_alignment = entry.code_alignment_factor,
            .data_alignment = entry.data_alignment_factor,
            .return_address_column = entry.return_address_register,
            .address_encoding = address_encoding(entry, address_size),
            .has_augmentation_data = letters.starts_with('z'),
            .is_signal_frame = letters.find('S') != std::string_view::npos,
            .instructions = bytes_between(entry.initial_instructions, entry.initial_instructions_end)};
}

/// `pc` is the address of the cursor's next byte, for PC-relative values.
std::optional<ElfAddress> read_address(ByteCursor& cursor, ElfAddress pc, unsigned encoding,
                                       unsigned address_size) {
    const unsigned base = encoding & ~format_mask;
    ElfAddress address =
        (base == DW_EH_PE_pcrel ? pc : ElfAddress{}) + read_encoded(cursor, encoding, address_size);
    if (address_size == 4) {
        address.value &= UINT32_MAX;
    }
    const bool is_known = base == DW_EH_PE_absptr || base == DW_EH_PE_pcrel;
    return is_known && !cursor.failed() ? std::optional(address) : std::nullopt;
}

/// For a file whose section headers were removed.
std::optional<ElfAddress> eh_frame_by_segment(const ElfFile& file) {
    const auto segment =
        std::ranges::find(file.segments(), std::uint32_t{PT_GNU_EH_FRAME}, &ElfSegment::type);
    if (segment == file.segments().end()) {
        return std::nullopt;
    }
    const std::string header = file.bytes_at(segment->start, 16);
    ByteCursor cursor(header);
    const unsigned version = cursor.byte();
    const unsigned encoding = cursor.byte();
    cursor.take(2);
    return version == 1 ? read_address(cursor, segment->start + 4, encoding, file.address_size())
                        : std::nullopt;
}

}  // namespace

FrameTable::FrameTable(const ElfFile& file, Kind kind) {
    ElfAddress loaded_at;
    const ElfSection* section =
        kind == Kind::eh_frame ? file.find_section(".eh_frame") : file.find_debug_section(".debug_frame");
    if (section != nullptr && section->size <= max_table_size) {
        loaded_at = section->start;
        bytes_ = kind == Kind::eh_frame ? file.bytes_at(loaded_at, section->size)
                                        : std::string(file.contents(section).substr(0, max_table_size));
    } else if (const auto address = eh_frame_by_segment(file);
               address && section == nullptr && kind == Kind::eh_frame) {
        loaded_at = *address;
        bytes_ = file.bytes_at(loaded_at, max_table_size);
    }
    index_entries(file.address_size(), kind, loaded_at);
    const std::vector<ElfRange> code = file.code_ranges();
    std::erase_if(
        index_, [&](const Indexed& entry) { return find_covering<ElfRange>(code, entry.start) == nullptr; });
    std::ranges::stable_sort(index_, {}, &Indexed::start);
    index_.shrink_to_fit();
}

FrameTable::FrameTable(std::string bytes, unsigned address_size) : bytes_(std::move(bytes)) {
    index_entries(address_size, Kind::eh_frame, {});
    std::ranges::stable_sort(index_, {}, &Indexed::start);
}

void FrameTable::index_entries(unsigned address_size, Kind kind, ElfAddress loaded_at) {
    Elf_Data data{.d_buf = bytes_.data(), .d_type = ELF_T_BYTE, .d_size = bytes_.size()};
    std::array<unsigned char, EI_NIDENT> identity{};
    identity[EI_CLASS] = address_size == 8 ? ELFCLASS64 : ELFCLASS32;
    identity[EI_DATA] = ELFDATA2LSB;
    const auto position_of = [&](const ByteCursor& cursor) {
        return static_cast<std::uint32_t>(cursor.rest().data() - bytes_.data());
    };
    Dwarf_CFI_Entry entry{};
    for (Dwarf_Off offset = 0, next = 0;
         dwarf_next_cfi(identity.data(), &data, kind == Kind::eh_frame, offset, &next, &entry) == 0 &&
         next > offset;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            commons_[offset] = parse_cie(entry.cie, address_size);
            continue;
        }
        const auto common = commons_.find(entry.fde.CIE_pointer);
        if (common == commons_.end() || entry.fde.end <= entry.fde.start) {
            continue;
        }
        const unsigned encoding = common->second.address_encoding;
        ByteCursor cursor(bytes_between(entry.fde.start, entry.fde.end));
        const auto start = read_address(cursor, loaded_at + position_of(cursor), encoding, address_size);
        const std::uint64_t size = read_encoded(cursor, encoding, address_size);
        if (start && !cursor.failed() && size != 0) {
            index_.push_back({{*start, size},
                              position_of(cursor),
                              static_cast<std::uint32_t>(cursor.rest().size()),
                              &common->second});
        }
    }
}

std::optional<FrameEntry> FrameTable::find(ElfAddress address) const {
    const auto* found = find_covering<Indexed>(index_, address);
    if (found == nullptr) {
        return std::nullopt;
    }
    ByteCursor cursor(std::string_view(bytes_).substr(found->position, found->length));
    if (found->common->has_augmentation_data) {
        cursor.take(cursor.uleb128());
    }
    if (cursor.failed()) {
        return std::nullopt;
    }
    return FrameEntry{{found->start, found->size}, found->common, cursor.rest()};
}

std::vector<ElfRange> read_frame_ranges(const ElfFile& image) {
    return FrameTable(image, FrameTable::Kind::eh_frame).ranges();
}

}  // namespace op
