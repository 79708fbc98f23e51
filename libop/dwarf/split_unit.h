// One compile unit of split DWARF, from a .dwo file or a .dwp package.
//
// libdw links a split unit to its skeleton only if it finds the file itself, in one of two places, and reads
// no packages before 0.191. So libdw gets only the unit's entries, and this class resolves the strings,
// addresses and ranges that they refer to by index.
#pragma once

#include "libop/elf/elf_file.h"

#include <elfutils/libdw.h>

#include <functional>

namespace op {

/// The part of a split unit that stays in the linked file.
struct Skeleton {
    std::uint64_t id = 0;
    std::uint64_t base_address = 0;
    std::string_view addresses;  ///< .debug_addr, from the unit's base on.
    std::string_view ranges;     ///< All of .debug_ranges, or from DWARF 5 on of .debug_rnglists.
    std::uint64_t ranges_base = 0;
};

/// One unit's part of the .debug_*.dwo sections.
struct SplitSections {
    std::string_view info;
    std::string_view types;
    std::string_view abbreviations;
    std::string_view string_offsets;
    std::string_view strings;
    std::string_view range_lists;
};

/// For a pointer from libdw. The result is past the end if it does not point into `bytes`.
[[nodiscard]] inline std::uint64_t offset_in(std::string_view bytes, const void* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(bytes.data());
}

/// Takes a start and an end, which may be equal. Returns whether to continue.
using RangeVisitor = std::function<bool(std::uint64_t, std::uint64_t)>;

class SplitUnit {
public:
    /// Null unless there is a unit with the skeleton's id. The file may be closed afterwards.
    [[nodiscard]] static std::unique_ptr<SplitUnit> read(const ElfFile& dwo, const Skeleton& skeleton);
    /// The same for a unit in a package. `sections.strings` is not copied, and must outlive the unit.
    [[nodiscard]] static std::unique_ptr<SplitUnit> read(const SplitSections& sections,
                                                         const Skeleton& skeleton);

    [[nodiscard]] Dwarf* handle() const { return dwarf_.get(); }
    [[nodiscard]] const Dwarf_Die& root() const { return root_; }

    /// Empty if it cannot be read.
    [[nodiscard]] std::string_view text(Dwarf_Attribute& attribute) const;
    void for_each_range(Dwarf_Die& entry, const RangeVisitor& visit) const;

private:
    bool find_root();
    [[nodiscard]] std::optional<std::uint64_t> value_of(const Dwarf_Attribute& attribute) const;
    [[nodiscard]] std::uint64_t address_at(std::uint64_t index) const;
    [[nodiscard]] std::optional<std::uint64_t> address_of(const Dwarf_Attribute& attribute) const;
    [[nodiscard]] std::string_view range_list_of(const Dwarf_Attribute& attribute) const;
    void read_range_pairs(std::string_view list, const RangeVisitor& visit) const;
    void read_range_list(std::string_view list, const RangeVisitor& visit) const;

    Skeleton skeleton_;
    std::string string_offsets_;
    std::string range_lists_;
    std::string own_strings_;
    std::string_view strings_;
    std::string image_;  ///< An in-memory ELF file with only the sections that libdw needs.
    std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
    std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
    Dwarf_Die root_{};
    Dwarf_Half version_ = 0;
    std::uint8_t address_size_ = 0;
    std::uint8_t offset_size_ = 0;
};

}  // namespace op
