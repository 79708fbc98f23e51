// opreport --stats: the accounts of the whole session, whatever is selected.
#pragma once

#include "libop/store/session.h"
#include "pp/report/output.h"

namespace op {

void write_stats(const Session& session, Output& output);

}  // namespace op
