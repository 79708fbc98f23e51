#include "pp/compare/noise.h"

#include "libop/base/clock.h"

#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace op {
namespace {

/// Page faults, caches and memory layout move cost between functions, whatever their size. Each function is
/// allowed this fraction of the whole profile's drift for that.
constexpr double layout_noise_fraction = 0.1;

/// Short runs vary more for their length: any run varies as if it had this much more work.
constexpr double fixed_run_time = 300.0 * millisecond;

/// The weight per sample that would give the same variance if all samples were equal.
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

double squared_deviations(const std::vector<double>& runs) {
    const double mean =
        runs.empty() ? 0 : std::reduce(runs.begin(), runs.end()) / static_cast<double>(runs.size());
    double sum = 0;
    for (const double run : runs) {
        sum += (run - mean) * (run - mean);
    }
    return sum;
}

/// The standard error of the change in the mean. The variances are pooled, so one side may have a single run.
double standard_error(const CostPair& costs, const NoiseSources& sources) {
    const auto old_runs = static_cast<double>(sources.old_runs);
    const auto new_runs = static_cast<double>(sources.new_runs);
    const double variance = (squared_deviations(costs.before.runs) + squared_deviations(costs.after.runs)) /
                            (old_runs + new_runs - 2);
    return std::sqrt(variance * (1 / old_runs + 1 / new_runs));
}

}  // namespace

void Cost::add(const Cost& other, double part) {
    samples += static_cast<std::uint64_t>(std::round(part * static_cast<double>(other.samples)));
    amount += part * other.amount;
    squares += part * other.squares;
    runs.resize(std::max(runs.size(), other.runs.size()));
    for (std::size_t i = 0; i < other.runs.size(); ++i) {
        runs[i] += part * other.runs[i];
    }
}

NoiseModel::NoiseModel(const NoiseSources& sources, std::size_t tests)
    : sources_(&sources),
      level_(false_alarm_chance / (2 * static_cast<double>(std::max<std::size_t>(tests, 1)))),
      normal_quantile_(-quantile(boost::math::normal(), level_)) {
    if (sources.has_repeats()) {
        const auto degrees_of_freedom = static_cast<double>(sources.old_runs + sources.new_runs - 2);
        t_quantile_ = -quantile(boost::math::students_t(degrees_of_freedom), level_);
    }
}

double NoiseModel::binomial_noise(const CostPair& costs, double drift) const {
    const CostPair& total = sources_->total;
    const bool grew = costs.change() >= 0;
    const auto larger = grew ? &CostPair::after : &CostPair::before;
    const auto smaller = grew ? &CostPair::before : &CostPair::after;
    // A function's few samples say little about their weights, so use the total's too.
    const double large_step = std::max(effective_step(costs.*larger), effective_step(total.*larger));
    const double small_step = std::max(effective_step(costs.*smaller), effective_step(total.*smaller));
    if (large_step == 0 || small_step == 0) {
        return std::abs(costs.change());
    }
    const double trials = (costs.*larger).amount / large_step + (costs.*smaller).amount / small_step;
    const double ratio = (1 + drift) * std::max(1.0, grew ? sources_->kept_ratio : 1 / sources_->kept_ratio);
    const double chance = ratio * small_step / (ratio * small_step + large_step);
    const double count = largest_likely_count(trials, chance, level_);
    const double by_chance = count * large_step - (trials - count) * small_step;
    // If no count is unlikely, rounding must not make this one significant.
    return std::max(by_chance, count == trials ? std::abs(costs.change()) : 0);
}

double NoiseModel::assumed_noise(const CostPair& costs, bool is_total, double drift) const {
    const CostPair& total = sources_->total;
    if (!is_total) {
        return binomial_noise(costs, drift) +
               layout_noise_fraction * drift * std::max(total.before.amount, total.after.amount);
    }
    const std::optional<ChargedTime>& charged = sources_->charged;
    if (!charged) {
        return binomial_noise(costs, drift);
    }
    // The error in all samples is known, so only the part that was left out of the total is left to chance.
    const double variance = charged->old_unselected * effective_step(total.before) +
                            charged->new_unselected * effective_step(total.after);
    return std::min(binomial_noise(costs, drift),
                    charged->error + normal_quantile_ * std::sqrt(variance) +
                        drift * std::min(costs.before.amount, costs.after.amount)) +
           drift * fixed_run_time;
}

double NoiseModel::noise_of(const CostPair& costs, bool is_total) const {
    const double assumed = assumed_noise(costs, is_total, sources_->assumed_drift());
    if (!sources_->has_repeats()) {
        return assumed;
    }
    // From two or three runs, Student's bound is so wide that they would show less than one run does.
    const double error = standard_error(costs, *sources_);
    const double measured =
        std::min(t_quantile_ * error, normal_quantile_ * error + assumed_noise(costs, is_total, usual_drift));
    // An effect of memory layout can persist through a whole series of runs.
    const double layout_noise =
        sources_->drift ? 0 : layout_noise_fraction * usual_drift * sources_->total.before.amount;
    return std::max({measured, assumed, layout_noise});
}

double NoiseModel::smallest_change() const {
    const CostPair& total = sources_->total;
    if (total.before.amount == 0 || total.after.amount == 0) {
        return std::max(total.before.amount, total.after.amount);
    }
    const auto is_significant = [&](double growth) {
        CostPair grown = total;
        grown.after.amount = total.before.amount + growth;
        grown.after.squares = grown.after.amount * effective_step(total.after);
        return grown.change() > noise_of(grown, true);
    };
    constexpr int steps = 40;
    double hidden = 0;
    double shown = total.before.amount;
    for (int i = 0; i < steps && !is_significant(shown); ++i) {
        shown *= 2;
    }
    for (int i = 0; i < steps; ++i) {
        const double middle = (hidden + shown) / 2;
        (is_significant(middle) ? shown : hidden) = middle;
    }
    // If the new side lost more samples, that much more growth goes unseen.
    return (total.before.amount + shown) / std::min(1.0, sources_->kept_ratio) - total.before.amount;
}

}  // namespace op
