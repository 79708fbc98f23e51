// The part of a specification that chooses by time: time:FROM..TO. See doc/reports.md.
#pragma once

#include "libop/reader/session_reader.h"
#include "pp/select/specification.h"

namespace op {

/// The spans in what follows `time:`, which can be a list. Throws unless each is well formed.
[[nodiscard]] std::vector<std::string> split_time_spans(std::string_view text);

/// What a span means. Where it has no date, that is the latest on which it meets `covered`, which is in
/// order. Throws if it is malformed, or ends before it begins.
[[nodiscard]] WallSpan resolve_time_span(std::string_view text, const std::vector<WallSpan>& covered,
                                         Nanoseconds now);

/// For a SessionReader. Null if the specification has no times.
[[nodiscard]] SessionReader::SpanChooser span_chooser_of(const Specification& specification);

/// Says on standard error which span was used, if one was asked for: for output that has no header.
void announce_span(const Session& session);

}  // namespace op
