// The stubs through which an image calls functions that are bound at run time. They have no symbols.
#pragma once

#include "libop/elf/elf_file.h"

#include <optional>
#include <string>
#include <vector>

namespace op {

struct PltStub {
    ElfRange range;
    std::string target;                  ///< The function that it calls. Empty if a resolver chooses it.
    std::optional<ElfAddress> resolver;  ///< The IFUNC resolver that does.
};

/// Sorted, and never overlapping.
[[nodiscard]] std::vector<PltStub> read_plt_stubs(const ElfFile& image);

}  // namespace op
