// Resolves time:FROM..TO in a profile specification. See doc/reports.md.
#pragma once

#include "libop/reader/session_reader.h"
#include "pp/select/specification.h"

namespace op {

/// Splits the comma-separated list after `time:`. Throws if a span is malformed.
[[nodiscard]] std::vector<std::string> split_time_spans(std::string_view text);

/// `covered` is the sorted list of times that the session recorded. A span without a date means the latest
/// day on which it overlaps them. Throws if the span is malformed, or ends before it begins.
[[nodiscard]] WallSpan resolve_time_span(std::string_view text, const std::vector<WallSpan>& covered,
                                         Nanoseconds now);

/// For a SessionReader. Null if the specification has no times.
[[nodiscard]] SpanChooser span_chooser_of(const Specification& specification, Nanoseconds now);

/// Prints the span that was used on standard error, if one was asked for. For output that has no header.
void announce_span(const Session& session);

}  // namespace op
