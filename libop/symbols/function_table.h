// Builds an image's function table from its symbols, PLT stubs and unwind tables.
#pragma once

#include "libop/elf/elf_file.h"
#include "libop/symbols/symbol_table.h"

#include <vector>

namespace op {

/// `debug_symbols` is read_function_symbols() of the image's debug file, or empty.
[[nodiscard]] SymbolTable build_function_table(const ElfFile& image, std::vector<Symbol> debug_symbols);

/// Whether only the function's bounds are known, so that it is named after its address.
[[nodiscard]] bool is_unnamed(const Symbol& function);

}  // namespace op
