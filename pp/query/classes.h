// OProfile's classes: samples of different events, tasks or CPUs shown side by side, along one axis.
#pragma once

#include "pp/query/tally.h"

namespace op {

/// What may become columns: whatever is separated, and neither merged nor already splitting rows.
[[nodiscard]] Grouping class_candidates(const Query& query, const Separation& separation);

/// Fills in the profile's axis, columns, owners and entries. `entries` have events for columns, and
/// `owners`, which tell apart at least the candidates. So have the profile's stacks, until this converts
/// them. Only with stacks may two of either have one key. Says on standard error what it had to merge.
void arrange_columns(std::vector<Entry> entries, const IdTable<OwnerId, Owner>& owners, const Query& query,
                     const Grouping& candidates, Profile& profile);

/// After arrange_columns(): what the profile and each of its columns would have with no filter.
void add_unfiltered_totals(const Tally& tally, const Query& query, Profile& profile);

/// Sums columns of tasks or CPUs into one. For a profile without stacks.
void merge_columns(Profile& profile);

}  // namespace op
