// Reads the function symbols of one ELF file.
#pragma once

#include "libop/elf/elf_file.h"
#include "libop/symbols/symbol.h"

#include <string_view>
#include <vector>

namespace op {

/// An IFUNC symbol points at the resolver that picks an implementation at load time, not at the function. So
/// its name gets this suffix, as in `strlen.resolver`.
inline constexpr std::string_view resolver_suffix = ".resolver";

/// The functions in .symtab and .dynsym, and in `mini_debug_info` if given. Sorted, with one symbol for each
/// address, under its most public name.
///
/// Assembly functions often have size 0, and keep it here. ImageSymbols finds their ends from the image's
/// unwind tables, which a debug file lacks.
[[nodiscard]] std::vector<Symbol> read_function_symbols(const ElfFile& file,
                                                        const ElfFile* mini_debug_info = nullptr);

/// The functions in a kernel module's .text, with addresses relative to that section.
[[nodiscard]] std::vector<Symbol> read_module_functions(const ElfFile& module);

}  // namespace op
