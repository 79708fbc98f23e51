// Spans of the wall clock: comparing them, and putting them into words in the local time zone.
#pragma once

#include "libop/session/session.h"

#include <span>

namespace op {

/// The `to` of a span without an end.
inline constexpr Nanoseconds end_of_time = UINT64_MAX;

/// Adds without overflow, since a stored or typed time can be any number.
[[nodiscard]] inline Nanoseconds later_by(Nanoseconds time, Nanoseconds length) {
    return time + std::min(length, end_of_time - time);
}

/// An empty `span` counts as its first moment.
[[nodiscard]] bool overlaps(std::span<const WallSpan> spans, const WallSpan& span);

/// Sorts the spans, and merges those that are no more than `gap` apart.
[[nodiscard]] std::vector<WallSpan> joined(std::vector<WallSpan> spans, Nanoseconds gap);

/// "2026-12-25 03:12:00.250 +01:00", which `time:` accepts.
[[nodiscard]] std::string wall_time_text(Nanoseconds time);

/// "FROM to TO", "FROM onwards" or "up to TO".
[[nodiscard]] std::string span_text(const WallSpan& span);

/// With its windows, and how much of it was recorded.
[[nodiscard]] std::string used_span_text(const UsedSpan& span);

/// A clause that says how many samples were dropped, and up to when.
[[nodiscard]] std::string pruned_text(const PrunedPart& pruned);

}  // namespace op
