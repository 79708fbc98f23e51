#include "pp/diff/noise.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace op {
namespace {

/// Page faults, caches and the layout of memory move cost between functions whatever their size. That is
/// allowed for as this part of the drift of the whole profile.
constexpr double wandering_part = 0.1;

constexpr double largest_machine_ratio = 1.5;
constexpr std::uint64_t least_samples_for_ratio = 40;
constexpr std::size_t least_functions_for_ratio = 10;

/// The amount for which equal samples would have the variance that these have.
double effective_step(const Cost& cost) {
    return cost.amount > 0 ? cost.squares / cost.amount : 0;
}

/// An upper bound on the chance of `count` or more in `trials`, by the likelihood ratio of one count less.
double binomial_tail(double count, double trials, double chance) {
    const double hits = count - 1;
    const double expected = trials * chance;
    if (hits <= expected) {
        return 1;
    }
    const double misses = trials - hits;
    const double log_ratio =
        hits * std::log(hits / expected) + misses * std::log(misses / (trials - expected));
    return std::erfc(std::sqrt(std::max(0.0, log_ratio))) / 2;
}

/// The largest count whose tail is no less than `level`.
double largest_likely_count(double trials, double chance, double level) {
    constexpr int halvings = 60;
    double likely = 0;
    double unlikely = trials;
    if (binomial_tail(trials, trials, chance) >= level) {
        return trials;
    }
    for (int i = 0; i < halvings; ++i) {
        const double middle = (likely + unlikely) / 2;
        (binomial_tail(middle, trials, chance) >= level ? likely : unlikely) = middle;
    }
    return likely;
}

}  // namespace

std::optional<double> common_ratio(std::span<const CostPair> functions) {
    std::vector<double> ratios;
    for (const auto& [before, after] : functions) {
        if (before.samples + after.samples >= least_samples_for_ratio && before.amount > 0 &&
            after.amount > 0) {
            ratios.push_back(after.amount / before.amount);
        }
    }
    if (ratios.size() < least_functions_for_ratio) {
        return std::nullopt;
    }
    std::ranges::sort(ratios);
    return std::sqrt(ratios[(ratios.size() - 1) / 2] * ratios[ratios.size() / 2]);
}

double NoiseModel::noise_of(const CostPair& costs) const {
    const bool grew = costs.change() >= 0;
    const auto larger = grew ? &CostPair::after : &CostPair::before;
    const auto smaller = grew ? &CostPair::before : &CostPair::after;
    // A few samples say little about their own weights, and none say nothing.
    const double large_step = std::max(effective_step(costs.*larger), effective_step(total.*larger));
    const double small_step = std::max(effective_step(costs.*smaller), effective_step(total.*smaller));
    if (large_step == 0 || small_step == 0) {
        return std::abs(costs.change());
    }
    const double trials = (costs.*larger).amount / large_step + (costs.*smaller).amount / small_step;
    const double ratio = (1 + drift) * std::max(1.0, grew ? machine_ratio : 1 / machine_ratio);
    const double chance = ratio * small_step / (ratio * small_step + large_step);
    const double level = false_alarm_chance / (2 * static_cast<double>(tests));
    const double count = largest_likely_count(trials, chance, level);
    const double by_chance = count * large_step - (trials - count) * small_step;
    // Where no count is unlikely, rounding must not make this one seem so.
    return std::max(by_chance, count == trials ? std::abs(costs.change()) : 0) +
           wandering_part * drift * std::max(total.before.amount, total.after.amount);
}

NoiseModel fit_noise_model(std::span<const CostPair> functions, std::optional<double> drift) {
    NoiseModel model{.tests = functions.size() + 1,
                     .drift = drift.value_or(usual_drift)};  // One is the total.
    for (const CostPair& function : functions) {
        model.total.before += function.before;
        model.total.after += function.after;
    }
    const double ratio = common_ratio(functions).value_or(1);
    if (!drift && std::max(ratio, 1 / ratio) <= largest_machine_ratio) {
        model.machine_ratio = ratio;
    }
    return model;
}

}  // namespace op
