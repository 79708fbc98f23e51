// Finds the lengths of x86 instructions that Capstone may not know.
//
// New instructions are added in a few regular parts of the opcode space, where the length follows from the
// encoding alone. With the length, disassembly can continue after an unknown instruction.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace op {

struct Encoding {
    std::size_t length = 0;
    bool evex = false;  ///< AVX-512.
};

/// For the first instruction in `code`. Empty if it is outside those parts of the opcode space, or truncated.
[[nodiscard]] std::optional<Encoding> regular_encoding(std::string_view code, bool long_mode);

}  // namespace op
