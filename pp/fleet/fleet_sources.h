// Who has sent to a fleet, and when each was last heard from.
#pragma once

#include "libop/session/session.h"
#include "pp/fleet/clickhouse.h"

namespace op::fleet {

struct Source {
    Id id = 0;
    Id recording_id = 0;
    Recording recording;
    std::map<std::string, std::string> labels;

    // From its newest row.
    SentState state = SentState::running;
    Nanoseconds heard_until = 0;
    Nanoseconds interval = 0;
    std::vector<Warning> warnings;

    bool is_chosen = false;
};

/// Those with a row from the day before that time on, in order of host and start.
[[nodiscard]] std::vector<Source> read_sources(ClickHouse& server, Nanoseconds since);

/// Names the chosen hosts that should have sent more by `until`, and the daemons that ended before it.
[[nodiscard]] std::vector<Warning> warn_of_silence(const std::vector<Source>& sources, Nanoseconds until);

}  // namespace op::fleet
