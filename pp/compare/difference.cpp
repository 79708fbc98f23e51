#include "pp/compare/difference.h"

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "pp/compare/comparability.h"
#include "pp/compare/inclusive.h"
#include "pp/rows/intern.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace op {
namespace {

std::string choose_unit(const Comparison& comparison) {
    const EventInfo& old_event = sole_event(comparison.before);
    const EventInfo& new_event = sole_event(comparison.after);
    const std::optional<double> old_scale = nanoseconds_per_event(comparison.before);
    const std::optional<double> new_scale = nanoseconds_per_event(comparison.after);
    if (old_scale && new_scale) {
        return "ns";
    }
    if (old_event.unit != new_event.unit) {
        throw Error(fmt::format("the old profile is of {} and the new one of {}, and the {} one does not say "
                                "how long its cycles took",
                                old_event.name, new_event.name, old_scale ? "new" : "old"),
                    "Record both with the same event, such as cpu-clock.");
    }
    return new_event.unit;
}

void sum_own_costs(Difference& difference) {
    HashMap<EntryKey, std::uint32_t> positions;
    for (const ComparedSide& side : difference.sides()) {
        for (const Entry& entry : side.profile->entries) {
            const EntryKey key{side.shared->of(entry.owner), side.shared->of(entry.place)};
            const std::uint32_t row = intern(positions, key, difference.functions,
                                             [&] { return FunctionChange{{}, key.owner, key.place}; });
            side.add(difference.functions[row], entry);
        }
    }
}

void judge_total(Difference& difference, std::optional<double> drift) {
    bool is_whole = true;
    for (const FunctionChange& function : difference.functions) {
        difference.total.add(function);
        if (difference.is_in_total(function.place)) {
            difference.measured_total.add(function);
        } else {
            is_whole = false;
        }
    }
    const CostPair& total = difference.measured_total;
    NoiseSources& sources =
        difference.sources = {total, drift, difference.old_runs.count(), difference.new_runs.count(),
                              kept_ratio(difference.comparison)};
    if (difference.unit == "ns" && !sole_event(difference.comparison.after).is_wait) {
        sources.charged =
            charged_time(difference.comparison, difference.old_runs, difference.new_runs, total);
    }
    const NoiseModel model(sources, 1);
    difference.measured_total.judge(model.noise_of_total());
    difference.total.judge(model.noise_of_total(), is_whole);
    difference.smallest_change = model.smallest_change();
}

/// Cost can move from many functions that each lost too little to be significant.
void judge_net(Difference& difference, const CostPair& changed, const CostPair& rest) {
    CostChange& net = difference.net = {changed};
    if (rest.change() < 0) {
        net.before.add(rest.before, -rest.change() / rest.before.amount);
    }
    net.judge(NoiseModel(difference.sources, 1).noise_of(net));
}

void judge_functions(Difference& difference, bool inlines) {
    const NoiseModel model(difference.sources, difference.functions.size());
    CostPair changed;
    CostPair rest;
    for (FunctionChange& function : difference.functions) {
        function.judge(model.noise_of(function), difference.is_measured(function.place));
        if (difference.is_in_total(function.place)) {
            (function.has_changed() ? changed : rest).add(function);
        }
    }
    const Comparison& comparison = difference.comparison;
    if (all_have_stacks(comparison.before.session) && all_have_stacks(comparison.after.session)) {
        InclusiveChanges inclusive = compare_inclusive(difference, inlines);
        difference.inclusive = std::move(inclusive.functions);
        changed = inclusive.changed;
        rest = inclusive.rest;
    }
    judge_net(difference, changed, rest);
    for (std::vector<FunctionChange>* rows : {&difference.functions, &difference.inclusive}) {
        std::ranges::stable_sort(*rows, std::greater{}, [](const FunctionChange& function) {
            return std::pair(function.is_significant(), std::abs(function.change()));
        });
    }
}

}  // namespace

void CostChange::judge(double noise_level, bool is_measured) {
    noise = noise_level;
    if (!is_measured) {
        verdict = ChangeVerdict::unmeasured;
    } else if (std::abs(change()) > noise) {
        verdict = change() > 0 ? ChangeVerdict::grew : ChangeVerdict::shrank;
    }
}

std::optional<double> CostChange::relative_percent() const {
    return before.amount > 0 ? std::optional(100 * change() / before.amount) : std::nullopt;
}

std::string CostChange::relative_text() const {
    const std::optional<double> relative = relative_percent();
    if (!relative || after.samples == 0) {
        return relative ? "gone" : "new";
    }
    return fmt::format("{:+.1f}%", *relative);
}

std::array<ComparedSide, 2> Difference::sides() const {
    return {{{&comparison.after, &comparison.of_new, &new_runs, &CostPair::after},
             {&comparison.before, &comparison.of_old, &old_runs, &CostPair::before}}};
}

bool Difference::is_in_total(PlaceId place) const {
    const Profile& profile = comparison.after;
    const bool in_kernel = profile.session.images[profile.places[place].image].kind == ImageKind::kernel;
    // A filter finds its functions only on the side that has their names.
    return !(in_kernel ? kernel_on_one_side : user_on_one_side) &&
           !(filters_symbols && comparison.whole_images.contains(place));
}

bool Difference::is_measured(PlaceId place) const {
    return is_in_total(place) && !comparison.whole_images.contains(place);
}

double Difference::percent_of_old_total(double amount) const {
    return total.before.amount > 0 ? 100 * amount / total.before.amount : 0;
}

std::string Difference::amount_text(double amount, bool with_sign) const {
    const std::string_view sign = with_sign && amount > 0 ? "+" : "";
    if (unit != "ns") {
        return fmt::format("{}{:.0f}", sign, amount);
    }
    constexpr double max_in_milliseconds = 100.0 * second;
    return std::max(total.before.amount, total.after.amount) < max_in_milliseconds
               ? fmt::format("{}{:.1f} ms", sign, amount / millisecond)
               : fmt::format("{}{:.3f} s", sign, amount / second);
}

std::string Difference::describe(const CostChange& change) const {
    const std::string size =
        fmt::format("{} ({})", amount_text(change.change(), true), change.relative_text());
    if (change.verdict == ChangeVerdict::unmeasured) {
        return size + ", not judged";
    }
    return fmt::format("{}, {} the noise of {}", size, change.is_significant() ? "beyond" : "within",
                       amount_text(change.noise));
}

std::string Difference::summary() const {
    const auto grown = std::ranges::count(functions, ChangeVerdict::grew, &CostChange::verdict);
    const auto shrunk = std::ranges::count(functions, ChangeVerdict::shrank, &CostChange::verdict);
    if (grown + shrunk == 0) {
        return "No function changed by more than its noise.";
    }
    return fmt::format("Of {} function{}, {} grew and {} shrank.", functions.size(),
                       functions.size() == 1 ? "" : "s", grown, shrunk);
}

std::string Difference::sensitivity() const {
    const std::string basis =
        sources.has_repeats()
            ? fmt::format("as measured over {} old and {} new runs", old_runs.count(), new_runs.count())
            : fmt::format("if the machine's speed varies by {:g}%; 'operf --repeat=N' measures that",
                          100 * sources.assumed_drift());
    return fmt::format("Smallest change in the total that these runs could show: {} ({:.1f}%), {}.",
                       amount_text(smallest_change), percent_of_old_total(smallest_change), basis);
}

void find_difference(Difference& difference, const Query& query, std::optional<double> drift) {
    Comparison& comparison = difference.comparison;
    keep_one_event(comparison);
    difference.unit = choose_unit(comparison);
    difference.old_runs = Runs(comparison.before, difference.unit == "ns");
    difference.new_runs = Runs(comparison.after, difference.unit == "ns");
    scale_to_new_hosts(comparison, query, difference.old_runs, difference.new_runs);
    difference.kernel_on_one_side =
        sole_event(comparison.before).kernel != sole_event(comparison.after).kernel;
    difference.user_on_one_side = sole_event(comparison.before).user != sole_event(comparison.after).user;
    difference.filters_symbols = query.filters_symbols();
    warn_if_not_comparable(comparison, difference.old_runs, difference.new_runs);
    match_places(comparison, InlinedCode::with_calls);
    sum_own_costs(difference);
    judge_total(difference, drift);
    judge_functions(difference, query.inlines);
}

}  // namespace op
