#pragma once

#include <string>

namespace op {

/// Spells the standard library's types in a demangled C++ name as a programmer would: `std::string`,
/// `std::vector<int>`. Only arguments that equal their default go, so different types stay different.
[[nodiscard]] std::string shorten_standard_types(std::string name);

}  // namespace op
