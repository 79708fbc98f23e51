#include "pp/compare/gate.h"

#include "libop/base/text.h"
#include "libop/base/tool.h"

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

void Gate::name_growth(std::string_view name, const CostChange& change) const {
    notice(fmt::format("{} grew by {}, which is {:.1f}% of the old total; --fail-above allows {:g}%",
                       printable(name), difference_->amount_text(change.change()),
                       difference_->percent_of_old_total(change.change()), limit_.value_or(0)));
}

void Gate::name_functions() const {
    const Profile& profile = difference_->comparison.after;
    const auto name_of = [&](const FunctionChange& function) {
        return symbol_name(profile, profile.places[function.place]);
    };
    bool has_named = false;
    for (const FunctionChange& function : difference_->functions) {
        if (is_over_limit(function)) {
            name_growth(name_of(function), function);
            has_named = true;
        }
    }
    if (has_named) {
        return;
    }
    // No single function grew enough, so name callers. The nearest are those that grew most for their size.
    constexpr std::size_t max_callers = 3;
    std::vector<const FunctionChange*> callers;
    for (const FunctionChange& function : difference_->inclusive) {
        if (is_over_limit(function)) {
            callers.push_back(&function);
        }
    }
    std::ranges::stable_sort(callers, {}, [](const FunctionChange* caller) {
        return caller->before.amount / caller->after.amount;
    });
    callers.resize(std::min(callers.size(), max_callers));
    for (const FunctionChange* caller : callers) {
        name_growth(fmt::format("{}, with what it calls,", name_of(*caller)), *caller);
    }
}

void Gate::explain() const {
    if (!limit_) {
        return;
    }
    if (fails()) {
        name_growth(total_fails_ ? "the total" : "the sum of the functions that changed",
                    total_fails_ ? difference_->measured_total : difference_->net);
        name_functions();
        return;
    }
    if (std::ranges::any_of(difference_->functions,
                            [&](const CostChange& change) { return is_over_limit(change); })) {
        notice("no regression: what grew may only have taken over the cost of other functions");
    }
    if (const double smallest = difference_->percent_of_old_total(difference_->smallest_change);
        smallest > *limit_ && difference_->measured_total.verdict != ChangeVerdict::shrank) {
        notice(fmt::format(
            "--fail-above allows {:g}%, but these runs could not have shown growth of under {:.1f}% in "
            "the total; record more of them with 'operf --repeat=N'",
            *limit_, smallest));
    }
}

}  // namespace op
