// libdw's view of one file, with the dwz file and the .dwo files that it refers to.
//
// Left to itself libdw opens whatever a file names: a dwz file of another build, or a FIFO. It also trusts
// that strings end. So strings, references and split units are read through here and nowhere else.
#pragma once

#include "libop/elf/debug_file.h"
#include "libop/symbols/line_program.h"

#include <elfutils/libdw.h>

#include <functional>
#include <map>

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

    /// Empty if the entry has no such attribute, or it cannot be read.
    [[nodiscard]] std::string_view text(Dwarf_Die& entry, unsigned attribute_name);
    [[nodiscard]] std::optional<Dwarf_Die> reference(Dwarf_Die& entry, unsigned attribute_name) const;
    [[nodiscard]] static std::optional<std::uint64_t> number(Dwarf_Die& entry, unsigned attribute_name);

    /// The root of the unit's entries: itself, or for a skeleton that of the .dwo file with its id.
    [[nodiscard]] std::optional<Dwarf_Die> full_unit(Dwarf_Die& unit);

    struct SplitFile {
        std::string name;  ///< As the skeleton has it.
        std::string path;
    };
    /// The .dwo files that were found, each with its unit's id.
    [[nodiscard]] std::vector<SplitFile> split_files();

    /// The list that the file numbers in `entry` refer to.
    [[nodiscard]] std::optional<UnitFiles> files_of(const Dwarf_Die& entry);

private:
    struct Part {
        Part() = default;
        explicit Part(const ElfFile& file);

        std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf{nullptr, dwarf_end};
        LineSections lines;
    };

    [[nodiscard]] std::string_view split_name(Dwarf_Die& unit);
    [[nodiscard]] bool can_read(const Dwarf_Attribute& attribute) const;
    const std::vector<std::string_view>& string_sections(Dwarf* dwarf);

    std::string folder_;  ///< Of the open file, where libdw starts a relative path.
    std::unique_ptr<ElfFile> alternate_file_;
    Part alternate_;
    Part main_;
    std::map<const Dwarf_CU*, Dwarf_Die> skeletons_;  // By split unit.
    std::map<const Dwarf*, std::vector<std::string_view>> string_sections_;
};

/// Calls `visit` for all that lies below `root`, parents first. It is given the value that it returned for
/// the entry's parent, or `root_value`. No entry is visited twice, however damaged the links.
void walk_entries(Dwarf_Die& root, std::size_t root_value,
                  const std::function<std::size_t(Dwarf_Die&, std::size_t)>& visit);

}  // namespace op
