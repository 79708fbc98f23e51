#include "pp/compare/gate.h"

#include "libop/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

bool some_function_grew(const Difference& difference) {
    const auto& functions = difference.inclusive.empty() ? difference.functions : difference.inclusive;
    return std::ranges::count(functions, ChangeVerdict::grew, &CostChange::verdict) != 0;
}

}  // namespace

Gate::Gate(const Difference& difference, std::optional<double> limit)
    : difference_(&difference),
      limit_(limit),
      total_fails_(is_over_limit(difference.measured_total)),
      functions_fail_(some_function_grew(difference) && is_over_limit(difference.net)) {}

bool Gate::is_over_limit(const CostChange& change) const {
    return limit_ && change.verdict == ChangeVerdict::grew &&
           difference_->percent_of_old_total(change.change()) > *limit_;
}

std::vector<std::string> Gate::reasons() const {
    std::vector<std::string> lines;
    const auto add = [&](std::string_view name, const CostChange& change) {
        lines.push_back(
            fmt::format("{} grew by {}, which is {:.1f}% of the old total; --fail-above allows {:g}%",
                        printable(name), difference_->amount_text(change.change()),
                        difference_->percent_of_old_total(change.change()), limit_.value_or(0)));
    };
    add(total_fails_ ? "the total" : "the sum of the functions that changed",
        total_fails_ ? difference_->measured_total : difference_->net);

    std::vector<FunctionChange> grown;
    const auto is_over = [&](const CostChange& change) { return is_over_limit(change); };
    std::ranges::copy_if(difference_->functions, std::back_inserter(grown), is_over);
    // If no single function grew enough, name callers. The nearest are those that grew most for their size.
    const bool names_callers = grown.empty();
    if (names_callers) {
        constexpr std::size_t max_callers = 3;
        std::ranges::copy_if(difference_->inclusive, std::back_inserter(grown), is_over);
        std::ranges::stable_sort(grown, {}, [](const FunctionChange& caller) {
            return caller.before.amount / caller.after.amount;
        });
        grown.resize(std::min(grown.size(), max_callers));
    }
    const Profile& profile = difference_->comparison.after;
    for (const FunctionChange& function : grown) {
        const std::string name(symbol_name(profile, profile.places[function.place]));
        add(names_callers ? name + ", with what it calls," : name, function);
    }
    return lines;
}

std::vector<std::string> Gate::caveats() const {
    std::vector<std::string> lines;
    if (std::ranges::any_of(difference_->functions,
                            [&](const CostChange& change) { return is_over_limit(change); })) {
        lines.emplace_back("no regression: what grew may only have taken over the cost of other functions");
    }
    if (const double smallest = difference_->percent_of_old_total(difference_->smallest_change);
        limit_ && smallest > *limit_ && difference_->measured_total.verdict != ChangeVerdict::shrank) {
        lines.push_back(fmt::format(
            "--fail-above allows {:g}%, but these runs could not have shown growth of under {:.1f}% in "
            "the total; record more of them with 'operf --repeat=N'",
            *limit_, smallest));
    }
    return lines;
}

}  // namespace op
