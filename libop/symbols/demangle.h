// C++ and Rust names as their authors wrote them.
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

/// With parameters. Suffixes stay: `f(int)@plt`, `f(int) [clone .cold]`. A name that is not mangled, is
/// malformed, or would take unreasonable time or space comes back as it is.
[[nodiscard]] std::string demangle(std::string_view name, Demangle style);

}  // namespace op
