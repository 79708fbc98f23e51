// Converts DWARF file numbers to paths.
#pragma once

#include "libop/dwarf/dwarf_data.h"
#include "libop/dwarf/source_line.h"

namespace op {

class SourcePaths {
public:
    /// Empty if the unit lists no such file.
    [[nodiscard]] std::optional<SourceLine> locate(const UnitFiles& unit, std::uint64_t file, unsigned line);

    /// The raw MD5 of a file that locate() has returned, if the compiler recorded one.
    [[nodiscard]] std::optional<std::string> checksum(const std::string& path) const;

private:
    struct List {
        LineFiles listed;
        std::vector<std::string> paths;  ///< For each file; empty until needed.
    };

    std::map<std::pair<const LineSections*, std::uint64_t>, List> lists_;
    std::map<std::string, std::string_view> checksums_;
};

}  // namespace op
