// Wraps libdw for one file, together with its dwz file and split units.
//
// On its own, libdw opens any file that the DWARF names, even a FIFO or a dwz file from another build, and
// assumes that strings are terminated. So read strings, references, ranges and split units only through this.
#pragma once

#include "libop/dwarf/line_program.h"
#include "libop/dwarf/split_search.h"
#include "libop/elf/debug_file.h"

#include <elfutils/libdw.h>

#include <functional>
#include <map>
#include <set>

namespace op {

/// Where a unit's list of source files is.
struct UnitFiles {
    const LineSections* sections = nullptr;
    std::uint64_t offset = 0;  ///< In .debug_line.
    std::string_view dir;      ///< The compile directory; may be empty.
};

class DwarfData {
public:
    /// `file` must outlive this.
    DwarfData(const ElfFile& file, const DebugSearch& search);

    /// Null if the file has no usable DWARF.
    [[nodiscard]] Dwarf* handle() const { return main_.dwarf.get(); }

    /// dwz's common file. Null if none is in use.
    [[nodiscard]] const ElfFile* alternate_file() const { return alternate_file_.get(); }

    /// Empty if the entry has no such attribute, or it cannot be read.
    [[nodiscard]] std::string_view text(Dwarf_Die& entry, unsigned attribute_name) const;
    [[nodiscard]] std::optional<Dwarf_Die> reference(Dwarf_Die& entry, unsigned attribute_name) const;
    [[nodiscard]] static std::optional<std::uint64_t> number(Dwarf_Die& entry, unsigned attribute_name);

    void for_each_range(Dwarf_Die& entry, const RangeVisitor& visit) const;

    /// The root entry of a unit. For a skeleton unit, that is the root of its split unit.
    [[nodiscard]] std::optional<Dwarf_Die> full_unit(Dwarf_Die unit);

    /// The .dwo and .dwp files that contain the split units.
    [[nodiscard]] std::set<SplitFile> split_files();

    /// A message for each file that has been needed and was not found.
    [[nodiscard]] const std::set<std::string>& missing_files() const { return missing_files_; }

    /// The list that the file numbers in `entry` refer to.
    [[nodiscard]] std::optional<UnitFiles> files_of(const Dwarf_Die& entry);

private:
    struct Part {
        Part() = default;
        explicit Part(const ElfFile& file);

        std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf{nullptr, dwarf_end};
        LineSections lines;
        std::vector<std::string_view> string_sections;  ///< Those that libdw's strings can point into.
    };

    struct Split {
        Dwarf_Die skeleton{};
        std::unique_ptr<SplitUnit> unit;  ///< Null if it was not found.
    };

    FoundUnit search_for(Dwarf_Die& unit);
    [[nodiscard]] Skeleton read_skeleton(Dwarf_Die& unit) const;
    /// Null unless `entry` is in a split unit.
    [[nodiscard]] const Split* split_of(const Dwarf_Die& entry) const;
    [[nodiscard]] bool can_read(const Dwarf_Attribute& attribute) const;

    const ElfFile* file_;
    std::unique_ptr<ElfFile> alternate_file_;
    Part alternate_;
    Part main_;
    SplitSearch split_search_;
    std::map<const Dwarf_CU*, Split> splits_;  // By skeleton.
    std::map<const Dwarf*, const Split*> splits_by_handle_;
    std::set<std::string> missing_files_;
};

using EntryVisitor = std::function<std::size_t(Dwarf_Die&, std::size_t)>;

/// Calls `visit` for each descendant of `root`, parents first, passing the value that it returned for the
/// entry's parent, or `root_value`. No entry is visited twice, even in a damaged file.
void walk_entries(Dwarf_Die& root, std::size_t root_value, const EntryVisitor& visit);

}  // namespace op
