#include "libop/dwarf/dwarf_package.h"

#include "libop/elf/byte_cursor.h"

#include <dwarf.h>

namespace op {
namespace {

constexpr std::size_t cell_size = 4;
constexpr std::uint64_t max_columns = 16;

}  // namespace

// The layout is in section 7.3.5.3 of DWARF 5. GNU's version 2 differs only in the section kinds.
DwarfPackage::DwarfPackage(std::unique_ptr<ElfFile> file) : file_(std::move(file)) {
    ByteCursor index(file_->contents(file_->find_debug_section(".debug_cu_index")));
    version_ = index.number(4);
    const std::uint64_t columns = index.number(4);
    const std::uint64_t units = index.number(4);
    const std::uint64_t slots = index.number(4);
    ByteCursor ids(index.take(slots * 8));
    ByteCursor rows(index.take(slots * cell_size));
    kinds_ = index.take(columns * cell_size);
    offsets_ = index.take(units * kinds_.size());
    sizes_ = index.take(units * kinds_.size());
    if (index.failed() || columns > max_columns || (version_ != 2 && version_ != 5)) {
        return;
    }
    while (!ids.empty()) {
        const std::uint64_t id = ids.number(8);
        if (const std::uint64_t row = rows.number(cell_size); row >= 1 && row <= units) {
            rows_.emplace(id, row - 1);
        }
    }
}

std::string_view DwarfPackage::part_of(std::uint64_t row, unsigned kind, std::string_view section) const {
    for (std::size_t column = 0; column < kinds_.size(); column += cell_size) {
        if (ByteCursor(kinds_.substr(column)).number(cell_size) == kind) {
            const std::size_t cell = row * kinds_.size() + column;
            ByteCursor bytes(file_->contents(file_->find_debug_section(section)));
            bytes.take(ByteCursor(offsets_.substr(cell)).number(cell_size));
            return bytes.take(ByteCursor(sizes_.substr(cell)).number(cell_size));
        }
    }
    return {};
}

std::unique_ptr<SplitUnit> DwarfPackage::unit_of(const Skeleton& skeleton) const {
    const auto found = rows_.find(skeleton.id);
    if (found == rows_.end()) {
        return nullptr;
    }
    const std::uint64_t row = found->second;
    return SplitUnit::read(
        {.info = part_of(row, DW_SECT_INFO, ".debug_info.dwo"),
         .abbreviations = part_of(row, DW_SECT_ABBREV, ".debug_abbrev.dwo"),
         .string_offsets = part_of(row, DW_SECT_STR_OFFSETS, ".debug_str_offsets.dwo"),
         .strings = file_->contents(file_->find_debug_section(".debug_str.dwo")),
         .range_lists = version_ == 5 ? part_of(row, DW_SECT_RNGLISTS, ".debug_rnglists.dwo") : ""},
        skeleton);
}

}  // namespace op
