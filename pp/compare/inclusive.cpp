#include "pp/compare/inclusive.h"

#include "pp/rows/intern.h"

#include <algorithm>
#include <cmath>

namespace op {
namespace {

class InclusiveComparer {
public:
    InclusiveComparer(const Difference& difference, bool inlines)
        : difference_(&difference), inlines_(inlines) {}

    InclusiveChanges compare() {
        judge(sum_functions());
        const std::vector<bool> split = find_split_functions();
        InclusiveChanges changes;
        for_each_stack([&](const ComparedSide& side, const StackEntry& stack) {
            const bool has_changed =
                split[path_.front()] ||
                std::ranges::any_of(path_, [&](std::uint32_t row) { return rows_[row].has_changed(); });
            side.add(has_changed ? changes.changed : changes.rest, stack);
        });
        std::erase_if(rows_,
                      [](const FunctionChange& row) { return row.before.samples + row.after.samples == 0; });
        changes.functions = std::move(rows_);
        return changes;
    }

private:
    std::uint32_t row_of(const EntryKey& key) {
        return intern(positions_, key, rows_, [&] { return FunctionChange{{}, key.owner, key.place}; });
    }

    /// `visit` finds the stack's rows in `path_`.
    template <class Visit>
    void for_each_stack(Visit visit) {
        for (const ComparedSide& side : difference_->sides()) {
            const Profile& profile = *side.profile;
            for (const StackEntry& entry : profile.stacks) {
                path_.clear();
                for (CallId call = entry.innermost; call != CallId::none; call = profile.calls[call].caller) {
                    const PlaceId place = profile.frames[profile.calls[call].frame].function;
                    if (inlines_ || !profile.functions[profile.places[place].function].inlined) {
                        path_.push_back(row_of({side.shared->of(entry.owner), side.shared->of(place)}));
                    }
                }
                // What only one side sampled must not make its callers seem changed.
                if (!path_.empty() && difference_->is_in_total(rows_[path_.front()].place)) {
                    visit(side, entry);
                }
            }
        }
    }

    /// Returns the cost of the stacks that are truncated.
    CostPair sum_functions() {
        const Profile& profile = difference_->comparison.after;
        CostPair truncated;
        for_each_stack([&](const ComparedSide& side, const StackEntry& stack) {
            if (profile.functions[profile.places[rows_[path_.back()].place].function].is_mark) {
                side.add(truncated, stack);
            }
            std::ranges::sort(path_);  // A recursive function counts once.
            path_.erase(std::ranges::unique(path_).begin(), path_.end());
            for (const std::uint32_t row : path_) {
                side.add(rows_[row], stack);
            }
        });
        return truncated;
    }

    /// Where one side has more truncated stacks, any caller may have lost that much.
    void judge(const CostPair& truncated) {
        const CostPair& total = difference_->measured_total;
        const auto share = [&](Cost CostPair::* side) {
            return (truncated.*side).amount / std::max(1.0, (total.*side).amount);
        };
        const double unattributed = std::abs(share(&CostPair::before) - share(&CostPair::after)) *
                                    std::max(total.before.amount, total.after.amount);
        const NoiseModel model(difference_->sources, rows_.size());
        for (FunctionChange& row : rows_) {
            row.judge(model.noise_of(row) + unattributed, difference_->is_measured(row.place));
        }
    }

    /// For each row: whether it makes a new call that explains much of the callee's growth. The callee may
    /// then have been split off from it.
    std::vector<bool> find_split_functions() {
        constexpr double min_part = 0.1;
        HashMap<KeyPair<std::uint32_t>, CostPair> calls;  // By caller and callee.
        for_each_stack([&](const ComparedSide& side, const StackEntry& stack) {
            for (std::size_t i = 1; i < path_.size(); ++i) {
                if (rows_[path_[i - 1]].verdict == ChangeVerdict::grew) {
                    side.add(calls[{path_[i], path_[i - 1]}], stack);
                }
            }
        });
        std::vector<bool> split(rows_.size());
        for (const auto& [call, costs] : calls) {
            if (costs.before.samples == 0 && costs.change() >= min_part * rows_[call.second].change()) {
                split[call.first] = true;
            }
        }
        return split;
    }

    const Difference* difference_;
    bool inlines_;
    std::vector<FunctionChange> rows_;
    HashMap<EntryKey, std::uint32_t> positions_;  ///< In `rows_`.
    std::vector<std::uint32_t> path_;             ///< Innermost first.
};

}  // namespace

InclusiveChanges compare_inclusive(const Difference& difference, bool inlines) {
    return InclusiveComparer(difference, inlines).compare();
}

}  // namespace op
