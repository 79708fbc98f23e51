// Warns when so many stacks are truncated that callers' totals mislead.
#pragma once

#include "libop/session/session.h"

namespace op {

struct StackCounts {
    std::uint64_t all = 0;
    std::map<std::string, std::uint64_t> cut;  ///< By reason.
};

/// From the recorder's counters, for a report that does not read the stacks.
[[nodiscard]] StackCounts recorded_stack_counts(const Session& session);

/// `whose` is "the", "the waits'" or "the session's".
void warn_of_cut_stacks(const StackCounts& counts, std::string_view whose, Session& session);

}  // namespace op
