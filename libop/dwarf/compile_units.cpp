#include "libop/dwarf/compile_units.h"

namespace op {

CompileUnits::CompileUnits(DwarfData& dwarf, std::vector<ElfRange> code)
    : dwarf_(&dwarf), code_(std::move(code)) {
    Dwarf_CU* unit = nullptr;
    Dwarf_Die root{};
    while (dwarf_get_units(dwarf.handle(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0) {
        const std::optional<UnitFiles> files = root.addr != nullptr ? dwarf.files_of(root) : std::nullopt;
        if (files && add_ranges(root, units_.size(), ranges_)) {
            units_.push_back({root, *files});
        }
    }
    ranges_.finish();
}

bool CompileUnits::add_ranges(Dwarf_Die& entry, std::size_t owner, RangeIndex& index) {
    const std::size_t before = index.size();
    dwarf_->for_each_range(entry, [&](std::uint64_t start, std::uint64_t end) {
        if (ranges_left_ == 0) {
            return false;
        }
        --ranges_left_;
        if (start < end && is_linked({start})) {
            index.add({start}, {end}, owner);
        }
        return true;
    });
    return index.size() > before;
}

bool CompileUnits::is_linked(ElfAddress start) const {
    return start.value > 1 && find_covering<ElfRange>(code_, start) != nullptr;
}

}  // namespace op
