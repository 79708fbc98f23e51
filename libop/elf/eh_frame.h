// Function bounds from the unwind tables, which stripping leaves in place.
#pragma once

#include "libop/elf/elf_file.h"

#include <vector>

namespace op {

/// The code that each entry of .eh_frame describes, sorted.
[[nodiscard]] std::vector<ElfRange> read_frame_ranges(const ElfFile& image);

}  // namespace op
