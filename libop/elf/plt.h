// Finds PLT stubs, through which an image calls dynamically linked functions. They have no symbols.
#pragma once

#include "libop/elf/elf_file.h"

#include <optional>
#include <string>
#include <vector>

namespace op {

struct PltStub {
    ElfRange range;
    std::string target;                  ///< The function that it calls. Empty if a resolver chooses it.
    std::optional<ElfAddress> resolver;  ///< Set if an IFUNC resolver chooses the function.
};

/// Sorted, and never overlapping.
[[nodiscard]] std::vector<PltStub> read_plt_stubs(const ElfFile& image);

}  // namespace op
