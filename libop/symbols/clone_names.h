// The suffixes that compilers give to the copies and parts of a function.
#pragma once

#include <string_view>

namespace op {

/// Removes the like of ".12" from the end, and returns whether that was there.
bool drop_number(std::string_view& text, char separator);

/// "f" for "f.isra.0.cold". A bare number stays: Go tells its closures apart by one.
[[nodiscard]] std::string_view without_clone_suffixes(std::string_view name);

}  // namespace op
