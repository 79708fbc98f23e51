// Finds a skeleton's split unit, in a .dwp package or a .dwo file.
#pragma once

#include "libop/dwarf/dwarf_package.h"
#include "libop/elf/debug_file.h"

namespace op {

struct SplitFile {
    std::string name;  ///< Absolute, or relative to the file that has the skeletons.
    std::string path;

    friend auto operator<=>(const SplitFile&, const SplitFile&) = default;
};

struct FoundUnit {
    std::unique_ptr<SplitUnit> unit;
    SplitFile file;
    std::string problem;  ///< Why `unit` is null, as part of a message.
};

class SplitSearch {
public:
    /// `file` has the skeletons. It is the image of `search`, or its debug file.
    SplitSearch(const ElfFile& file, DebugSearch search);

    /// The unit must not outlive this.
    [[nodiscard]] FoundUnit find(const Skeleton& skeleton, std::string_view dwo_name,
                                 std::string_view compile_directory);

private:
    [[nodiscard]] std::string package_name() const;
    [[nodiscard]] std::vector<std::string> package_paths() const;
    [[nodiscard]] std::vector<std::string> dwo_paths(std::string_view name,
                                                     std::string_view compile_directory) const;
    /// Null if there is no ELF file at that path.
    const DwarfPackage* package_at(const std::string& path);

    DebugSearch search_;
    std::vector<std::string> base_paths_;
    std::map<std::string, std::optional<DwarfPackage>> packages_;  // By path.
};

}  // namespace op
