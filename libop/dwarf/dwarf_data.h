// libdw's view of one file, with the dwz file and the split units that it refers to.
//
// Left to itself libdw opens whatever a file names: a dwz file of another build, or a FIFO. It also trusts
// that strings end. So strings, references, ranges and split units are read through here and nowhere else.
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
    std::string_view folder;   ///< The compile directory; may be empty.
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
    [[nodiscard]] std::string_view text(Dwarf_Die& entry, unsigned attribute_name);
    [[nodiscard]] std::optional<Dwarf_Die> reference(Dwarf_Die& entry, unsigned attribute_name) const;
    [[nodiscard]] static std::optional<std::uint64_t> number(Dwarf_Die& entry, unsigned attribute_name);

    void for_each_range(Dwarf_Die& entry, const RangeVisitor& visit) const;

    /// The root of the unit's entries: itself, or for a skeleton that of the split unit with its id.
    [[nodiscard]] std::optional<Dwarf_Die> full_unit(Dwarf_Die& unit);

    /// The .dwo and .dwp files that have its units.
    [[nodiscard]] std::set<SplitFile> split_files();

    /// A clause for each file that was needed so far, and could not be had.
    [[nodiscard]] const std::set<std::string>& missing_files() const { return missing_files_; }

    /// The list that the file numbers in `entry` refer to.
    [[nodiscard]] std::optional<UnitFiles> files_of(const Dwarf_Die& entry);

private:
    struct Part {
        Part() = default;
        explicit Part(const ElfFile& file);

        std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf{nullptr, dwarf_end};
        LineSections lines;
    };

    struct Split {
        Dwarf_Die skeleton{};
        std::unique_ptr<SplitUnit> unit;  ///< Null if it was not found.
    };

    FoundUnit search_for(Dwarf_Die& unit);
    [[nodiscard]] Skeleton read_skeleton(Dwarf_Die& unit) const;
    /// Null unless `entry` is of a split unit.
    [[nodiscard]] const Split* split_of(const Dwarf_Die& entry) const;
    [[nodiscard]] bool can_read(const Dwarf_Attribute& attribute) const;
    const std::vector<std::string_view>& string_sections(Dwarf* dwarf);

    const ElfFile* file_;
    std::unique_ptr<ElfFile> alternate_file_;
    Part alternate_;
    Part main_;
    SplitSearch split_search_;
    std::map<const Dwarf_CU*, Split> splits_;  // By skeleton.
    std::map<const Dwarf*, const Split*> splits_by_handle_;
    std::set<std::string> missing_files_;
    std::map<const Dwarf*, std::vector<std::string_view>> string_sections_;
};

/// Calls `visit` for all that lies below `root`, parents first. It is given the value that it returned for
/// the entry's parent, or `root_value`. No entry is visited twice, however damaged the links.
void walk_entries(Dwarf_Die& root, std::size_t root_value,
                  const std::function<std::size_t(Dwarf_Die&, std::size_t)>& visit);

}  // namespace op
