// opreport --stats: the accounts of the whole session, whatever is selected.
#pragma once

#include "libop/session/session.h"

namespace op {

[[nodiscard]] std::vector<std::string> stats_lines(const Session& session);

}  // namespace op
