#include "pp/diff/difference.h"

#include "libop/base/text.h"
#include "pp/diff/comparability.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace op {
namespace {

void choose_unit(Difference& difference) {
    const Comparison& comparison = difference.comparison;
    const EventInfo& old_event = sole_event(comparison.before);
    const EventInfo& new_event = sole_event(comparison.after);
    const std::optional<double> old_scale = nanoseconds_per_event(comparison.before);
    const std::optional<double> new_scale = nanoseconds_per_event(comparison.after);
    if (old_scale && new_scale) {
        difference.unit = "ns";
        difference.old_scale = *old_scale;
        difference.new_scale = *new_scale;
    } else if (old_event.unit == new_event.unit) {
        difference.unit = new_event.unit;
    } else {
        throw Error(fmt::format("the old profile is of {} and the new one of {}, and the {} one does not say "
                                "how long its cycles took",
                                old_event.name, new_event.name, old_scale ? "new" : "old"),
                    "Record both with the same event, such as cpu-clock.");
    }
}

void judge_functions(Difference& difference, std::optional<double> drift) {
    std::vector<CostPair> measured;
    for (const MatchedFunction& function : difference.comparison.functions) {
        const CostPair costs{cost_of(function.before.front(), difference.old_scale),
                             cost_of(function.after.front(), difference.new_scale)};
        difference.functions.push_back({{costs}, function.owner, function.place});
        difference.total.before += costs.before;
        difference.total.after += costs.after;
        if (difference.is_measured(function.place)) {
            measured.push_back(costs);
        }
    }
    const NoiseModel& model = difference.model = fit_noise_model(measured, drift);
    for (FunctionChange& function : difference.functions) {
        function = {judge_change(function, model, difference.is_measured(function.place)), function.owner,
                    function.place};
    }
    difference.total = judge_change(difference.total, model, measured.size() == difference.functions.size());
    std::ranges::stable_sort(difference.functions, std::greater{}, [](const FunctionChange& function) {
        return std::pair(function.is_significant(), std::abs(function.change()));
    });
}

void warn_of_machine_ratio(Difference& difference) {
    const double ratio = difference.model.machine_ratio;
    if (std::max(ratio, 1 / ratio) > 1 + difference.model.drift) {
        difference.comparison.warn(
            {"common-shift",
             fmt::format(
                 "the median function changed by {:+.0f}%, which is put down to the machine's speed and not "
                 "flagged; if the machine was steady, say so with --drift=5",
                 100 * (ratio - 1))});
    }
}

}  // namespace

std::optional<double> Change::relative_percent() const {
    return before.amount > 0 ? std::optional(100 * change() / before.amount) : std::nullopt;
}

std::string Change::relative_text() const {
    const std::optional<double> relative = relative_percent();
    if (!relative || after.samples == 0) {
        return relative ? "gone" : "new";
    }
    return fmt::format("{:+.1f}%", *relative);
}

bool Difference::is_measured(PlaceId place) const {
    const Profile& profile = comparison.after;
    const bool in_kernel = profile.session.images[profile.places[place].image].kind == ImageKind::kernel;
    return !(in_kernel ? kernel_on_one_side : user_on_one_side);
}

double Difference::percent_of_old_total(double amount) const {
    return total.before.amount > 0 ? 100 * amount / total.before.amount : 0;
}

std::string Difference::amount_text(double amount, bool with_sign) const {
    const std::string_view sign = with_sign && amount > 0 ? "+" : "";
    if (unit != "ns") {
        return fmt::format("{}{:.0f}", sign, amount);
    }
    constexpr double most_in_milliseconds = 100.0 * second;
    return std::max(total.before.amount, total.after.amount) < most_in_milliseconds
               ? fmt::format("{}{:.1f} ms", sign, amount / millisecond)
               : fmt::format("{}{:.3f} s", sign, amount / second);
}

std::string Difference::describe(const Change& change) const {
    const std::string size =
        fmt::format("{} ({})", amount_text(change.change(), true), change.relative_text());
    if (change.verdict == ChangeVerdict::unmeasured) {
        return size + ", not judged";
    }
    return fmt::format("{}, {} the noise of {}", size, change.is_significant() ? "beyond" : "within",
                       amount_text(change.noise));
}

std::string Difference::summary() const {
    const auto grown = std::ranges::count(functions, ChangeVerdict::grew, &Change::verdict);
    const auto shrunk = std::ranges::count(functions, ChangeVerdict::shrank, &Change::verdict);
    if (grown + shrunk == 0) {
        return "No function changed by more than its noise.";
    }
    return fmt::format("Of {} function{}, {} grew and {} shrank.", functions.size(),
                       functions.size() == 1 ? "" : "s", grown, shrunk);
}

Cost cost_of(const Count& count, double scale) {
    return {count.samples, static_cast<double>(count.weight) * scale, count.squares * scale * scale};
}

Change judge_change(const CostPair& costs, const NoiseModel& model, bool is_measured) {
    Change change{costs, model.noise_of(costs)};
    if (!is_measured) {
        change.verdict = ChangeVerdict::unmeasured;
    } else if (std::abs(change.change()) > change.noise) {
        change.verdict = change.change() > 0 ? ChangeVerdict::grew : ChangeVerdict::shrank;
    }
    return change;
}

Difference find_difference(const ReportOptions& options, const Specification& old_specification) {
    Difference difference{run_both_sides(options.query, old_specification)};
    Comparison& comparison = difference.comparison;
    keep_one_event(comparison);
    choose_unit(difference);
    difference.kernel_on_one_side =
        sole_event(comparison.before).kernel != sole_event(comparison.after).kernel;
    difference.user_on_one_side = sole_event(comparison.before).user != sole_event(comparison.after).user;
    warn_of_unlike_sides(comparison);
    match_functions(comparison, InlinedCode::with_calls);
    judge_functions(difference, options.diff.drift);
    warn_of_machine_ratio(difference);
    return difference;
}

}  // namespace op
