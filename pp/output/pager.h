// Shows a report that is longer than the terminal through a pager.
#pragma once

#include "libop/cli/command_line.h"

#include <string_view>

namespace op {

/// --no-pager. Making it also starts to keep notices, for show_in_pager().
[[nodiscard]] Option no_pager_option(bool& is_given);

/// Whether standard output is a terminal where somebody can work a pager, and wants one.
[[nodiscard]] bool may_use_pager();

/// Shows the notices so far and then `report`, and returns when the pager has ended. Returns false, having
/// shown nothing, if they fit on the screen or no pager works.
[[nodiscard]] bool show_in_pager(std::string_view report);

}  // namespace op
