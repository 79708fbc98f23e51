// Explains why a report has fewer samples than expected, or none.
#pragma once

#include "libop/base/error.h"
#include "pp/query/tally.h"

namespace op {

/// For a session that holds no samples at all.
[[nodiscard]] Error explain_empty_session(const Session& session);

/// For a query that kept none of a session's samples.
[[nodiscard]] Error explain_no_match(const Query& query, const Selection& selection, const Tally& tally,
                                     const Session& session);

/// Adds a warning for each way in which samples are missing from the report.
void warn_of_missing_samples(const Selection& selection, const Tally& tally, Session& session);

/// Adds a warning if the specification chooses by numbers that folded tasks no longer have.
void warn_of_folded_tasks(const Specification& specification, Session& session);

/// Says how to get Python's or Java's names, if over 1% of the samples lack them.
void warn_of_hints(std::span<const Entry> entries, Profile& profile);

}  // namespace op
