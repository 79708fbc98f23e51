// The lengths of x86 instructions that Capstone may not know.
//
// New instructions go in a few regular parts of the opcode space, where the length follows from the
// encoding alone. Knowing it keeps a listing in step past an instruction that it cannot name.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace op {

struct Encoding {
    std::size_t length = 0;
    bool evex = false;  ///< AVX-512.
};

/// Of the instruction that starts `code`. Empty if it lies outside those parts, or is cut short.
[[nodiscard]] std::optional<Encoding> regular_encoding(std::string_view code, bool long_mode);

}  // namespace op
