// How far a cost can differ between runs of the same program.
//
// Sample counts are close to Poisson. So, given the sum of a function's two counts, the part that falls in
// one run is binomial, with a probability that follows from the two sampling rates. That holds for counts
// that are small or zero, where a normal approximation fails. What the machine adds is measured if there
// are repeated runs, and assumed if not. doc/comparing.md has the method.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace op {

/// An upper bound on the chance that sampling noise alone flags any of the changes that are tested together.
inline constexpr double false_alarm_chance = 0.001;

/// What a shared machine is assumed to add, as a share of a cost.
inline constexpr double usual_drift = 0.1;

/// One side of a comparison, in the unit that both share.
struct Cost {
    std::uint64_t samples = 0;  ///< Of all runs.
    double amount = 0;          ///< Of the mean run.
    double squares = 0;         ///< The sum of the squares of what each sample adds to `amount`.
    std::vector<double> runs;   ///< Each run's amount, if there are several. Empty without samples.

    /// Adds the fraction `part` of `other`.
    void add(const Cost& other, double part = 1);
};

struct CostPair {
    Cost before;
    Cost after;

    [[nodiscard]] double change() const { return after.amount - before.amount; }

    void add(const CostPair& other) {
        before.add(other.before);
        after.add(other.after);
    }
};

/// What the kernel's exact CPU time says about the total.
struct ChargedTime {
    double error = 0;           ///< How far the change in all samples is from the change in that time.
    double old_unselected = 0;  ///< The samples that are not in the total.
    double new_unselected = 0;
};

struct NoiseSources {
    CostPair total;
    std::optional<double> drift;  ///< If the user gave one.
    std::size_t old_runs = 1;
    std::size_t new_runs = 1;
    double kept_ratio = 1;  ///< The fraction of samples not lost: the new side's divided by the old one's.
    std::optional<ChargedTime> charged;

    [[nodiscard]] bool has_repeats() const { return old_runs + new_runs > 2; }
    [[nodiscard]] double assumed_drift() const { return drift.value_or(has_repeats() ? 0 : usual_drift); }
};

class NoiseModel {
public:
    /// `tests` is how many changes are judged together. `sources` must outlive it.
    NoiseModel(const NoiseSources& sources, std::size_t tests);

    /// The largest change, in the direction of this one, that is not significant.
    [[nodiscard]] double noise_of(const CostPair& costs) const { return noise_of(costs, false); }
    [[nodiscard]] double noise_of_total() const { return noise_of(sources_->total, true); }

    /// How much the total would have had to grow to be significant.
    [[nodiscard]] double smallest_change() const;

private:
    [[nodiscard]] double noise_of(const CostPair& costs, bool is_total) const;
    [[nodiscard]] double assumed_noise(const CostPair& costs, bool is_total, double drift) const;
    [[nodiscard]] double binomial_noise(const CostPair& costs, double drift) const;

    const NoiseSources* sources_;
    double level_;  ///< For one change, in one direction.
    double normal_quantile_;
    double t_quantile_ = 0;
};

}  // namespace op
