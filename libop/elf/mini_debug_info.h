// MiniDebugInfo: the symbols that stripping removed, as an xz-compressed ELF file in .gnu_debugdata.
#pragma once

#include "libop/elf/elf_file.h"

namespace op {

/// Null if there is none, it is damaged, or it has a build ID that is not the image's.
[[nodiscard]] std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& image);

}  // namespace op
