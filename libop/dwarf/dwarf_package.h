// Reads a .dwp file, which holds the sections of many .dwo files and an index of each unit's parts.
#pragma once

#include "libop/dwarf/split_unit.h"

#include <map>

namespace op {

class DwarfPackage {
public:
    /// `file` is not null. If its index is damaged, the package has no units.
    explicit DwarfPackage(std::unique_ptr<ElfFile> file);

    /// Null if the package lacks that unit. The result must not outlive the package.
    [[nodiscard]] std::unique_ptr<SplitUnit> unit_of(const Skeleton& skeleton) const;

private:
    /// `kind` is a DW_SECT_* value.
    [[nodiscard]] std::string_view part_of(std::uint64_t row, unsigned kind, std::string_view section) const;

    std::unique_ptr<ElfFile> file_;
    std::uint64_t version_ = 0;
    std::map<std::uint64_t, std::uint64_t> rows_;  // By the unit's id.
    std::string_view kinds_;                       // One for each column.
    std::string_view offsets_;
    std::string_view sizes_;
};

}  // namespace op
