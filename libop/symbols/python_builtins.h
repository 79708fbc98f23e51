// Finds the C functions that Python code calls by name, from CPython's tables of methods. Stripping keeps
// those.
#pragma once

#include "libop/elf/elf_file.h"
#include "libop/symbols/symbol.h"

namespace op {

/// For CPython or an extension module. `functions` and the result are sorted. The names are like
/// `<built-in sorted>`. Operators, such as `__getitem__`, are left out.
[[nodiscard]] std::vector<Symbol> find_python_builtins(const ElfFile& image,
                                                       std::span<const ElfRange> functions);

}  // namespace op
