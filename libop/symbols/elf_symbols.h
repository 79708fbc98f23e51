// The functions that one ELF file names.
#pragma once

#include "libop/elf/elf_file.h"
#include "libop/symbols/symbol.h"

#include <string_view>
#include <vector>

namespace op {

/// An IFUNC symbol's address is not the function's but that of the resolver which picks one at load
/// time. It gets this suffix, as in `strlen.resolver`.
inline constexpr std::string_view resolver_suffix = ".resolver";

/// From .symtab and .dynsym: sorted, one for each address, under the most public of its names. Those of
/// `mini_debug_info`, if it is given, count as the file's own.
///
/// Assembly functions often have a size of 0. Keep them so: where they end depends on the image's unwind
/// tables, which a debug file lacks, and ImageSymbols works it out.
[[nodiscard]] std::vector<Symbol> read_function_symbols(const ElfFile& file,
                                                        const ElfFile* mini_debug_info = nullptr);

/// The functions in a kernel module's .text, by their distance from its start.
[[nodiscard]] std::vector<Symbol> read_module_functions(const ElfFile& module);

}  // namespace op
