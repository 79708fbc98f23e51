#pragma once

#include <string>

namespace op {

/// Shortens standard library types in a demangled C++ name: `std::string`, `std::vector<int>`. Only default
/// template arguments are removed, so different types stay different.
[[nodiscard]] std::string shorten_standard_types(std::string name);

}  // namespace op
