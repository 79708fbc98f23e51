// Demangles C++ and Rust names.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace op {

enum class Demangle : std::uint8_t {
    none,
    normal,
    smart,  ///< Also shortens standard-library types.
};

/// The result includes parameters and suffixes: `f(int)@plt`, `f(int) [clone .cold]`. A name is returned
/// unchanged if it is not mangled, is malformed, or would take too much time or space.
[[nodiscard]] std::string demangle(std::string_view name, Demangle style);

}  // namespace op
