// OProfile's classes: samples of different events, tasks or CPUs shown side by side, along one axis.
#pragma once

#include "pp/query/tally.h"

namespace op {

/// What may become columns: whatever is separated, and is neither merged nor already splitting rows.
[[nodiscard]] Grouping class_candidates(const Query& query, const Separation& separation);

/// Fills in the profile's axis, columns, owners and entries, and adds a notice for whatever it had to merge.
///
/// On input, in `entries` and in the profile's stacks, `column` is an event index and `owner` indexes
/// `owners`, which distinguish at least `candidates`. Keys may repeat only if the query has stacks.
void arrange_columns(std::vector<Entry> entries, const IdTable<OwnerId, Owner>& owners, const Query& query,
                     const Grouping& candidates, Profile& profile);

/// After arrange_columns(): adds the totals that the profile and its columns would have without filters.
void add_unfiltered_totals(const Tally& tally, const Query& query, Profile& profile);

/// Sums columns of tasks or CPUs into one. For a profile without stacks.
void merge_columns(Profile& profile);

}  // namespace op
