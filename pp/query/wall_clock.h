// What a query needs of a session that was recorded with --wall.
#pragma once

#include "libop/session/session.h"
#include "pp/query/query.h"

namespace op {

/// The sum of the CPU clock and both waits.
inline constexpr std::string_view wall_event = "wall";

[[nodiscard]] inline bool is_part_of_wall_event(const EventInfo& event) {
    return event.unit == "ns";
}

/// Before the samples are read. Adds `wall_event` if the query names it. Throws if the query needs waits that
/// the session lacks.
void prepare_waits(const Query& query, Session& session);

}  // namespace op
