// Distinguishes a function's aliases from different functions that were folded into the same code.
//
// In a symbol table both are several names at one address. So this looks at which tools built the file, and
// at how libraries name their aliases. When in doubt it assumes folding: an extra name misleads less than
// showing only the name of a function that never ran.
#pragma once

#include "libop/elf/symbol_entries.h"

#include <set>
#include <span>
#include <string>

namespace op {

/// Whether the linker or compiler may have folded arbitrary functions. If not, only gcc can have, which folds
/// within one compile unit and keeps exported C functions at distinct addresses.
[[nodiscard]] bool may_fold_any_function(const ElfFile& file);

[[nodiscard]] bool is_mangled(std::string_view name);

/// Whether `name` is a library's internal name for `public_name`, as `__libc_malloc` is for `malloc`.
[[nodiscard]] bool is_internal_name_of(std::string_view name, std::string_view public_name);

class SharedCode {
public:
    /// `functions` are all those in the file. Their names must outlive this object.
    SharedCode(const ElfFile& file, std::span<const SymbolEntry> functions);

    /// `symbols` are those at one address, best first. Returns the names that are not aliases of the first.
    /// C++ constructor variants are included, since only demangling shows that they are the same function.
    [[nodiscard]] std::vector<std::string> other_functions(std::span<const SymbolEntry> symbols) const;

private:
    /// Whether `symbol` shows that the names at its address are deliberate aliases.
    [[nodiscard]] bool is_declared_alias(const SymbolEntry& symbol) const;

    bool may_fold_any_;
    bool has_c_library_;
    std::set<std::string_view> with_old_versions_;
};

}  // namespace op
