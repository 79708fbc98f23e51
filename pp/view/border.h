// The lines around every pane: what is shown, what was lost, and the keys.
#pragma once

#include "pp/view/pane.h"

namespace op {

struct BorderState {
    std::string_view mode;  ///< Such as "live". May be empty.
    std::string span;
    std::string message;  ///< In place of the pane's detail.
    bool is_alarm = false;
};

/// `pane` is null until there is a snapshot. Gives the rows that are left for it.
Rows draw_border(const Screen& screen, const Scene& scene, const Pane* pane, const BorderState& state);

}  // namespace op
