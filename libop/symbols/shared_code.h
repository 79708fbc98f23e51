// Tells the aliases of one function from different functions that were folded into one body.
//
// A symbol table shows both as several names at one address. So this goes by who could have folded them,
// and by the ways in which libraries name their aliases. In doubt the names count as different functions:
// a spare name in a row misleads less than the sole name of a function that never ran.
#pragma once

#include "libop/elf/symbol_entries.h"

#include <set>
#include <span>
#include <string>

namespace op {

/// False where only gcc can have folded functions, which it does within one unit, and never to two that
/// C code elsewhere could tell apart by their addresses.
[[nodiscard]] bool may_fold_any_function(const ElfFile& file);

[[nodiscard]] bool is_mangled(std::string_view name);

/// Whether `name` is to `public_name` as `__libc_malloc` is to `malloc`.
[[nodiscard]] bool is_internal_name_of(std::string_view name, std::string_view public_name);

class SharedCode {
public:
    /// `functions` are all of the file's, whose names must outlive this.
    SharedCode(const ElfFile& file, std::span<const SymbolEntry> functions);

    /// Of the symbols at one address, best first, the names of other functions than the first. The variants
    /// of a C++ constructor are among them: only demangling shows that they are one.
    [[nodiscard]] std::vector<std::string> other_functions(std::span<const SymbolEntry> symbols) const;

private:
    /// Whether it shows that the names at its address were put there on purpose.
    [[nodiscard]] bool is_declared_alias(const SymbolEntry& symbol) const;

    bool may_fold_any_;
    bool has_c_library_;
    std::set<std::string_view> with_old_versions_;
};

}  // namespace op
