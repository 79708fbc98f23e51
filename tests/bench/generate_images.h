// The programs and libraries of a generated session: real ELF files, no two alike.
#pragma once

#include "libop/base/address.h"

#include <cstdint>
#include <string>

namespace op {

inline constexpr std::uint32_t made_up_function_size = 128;

[[nodiscard]] FileOffset made_up_function_start(std::uint32_t function);

/// A shared object with a symbol table. Every other image has the names of C++, which cost more to print.
[[nodiscard]] std::string made_up_image(std::uint32_t number, std::uint32_t functions);

}  // namespace op
