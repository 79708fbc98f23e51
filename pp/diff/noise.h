// How far a function's cost can differ between two runs of the same program.
//
// Sample counts are close to Poisson. So, given the sum of a function's two counts, the part that falls in
// one run is binomial, with a probability that follows from the two sampling rates. That holds for counts
// that are small or zero, where a normal approximation fails. doc/topics/comparing.md has the method.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace op {

/// The chance that sampling alone gets anything in a report flagged is at most this.
inline constexpr double false_alarm_chance = 0.001;

/// What a shared machine adds, as a share of a function's cost.
inline constexpr double usual_drift = 0.1;

/// One side of a comparison, in the unit that both share.
struct Cost {
    std::uint64_t samples = 0;
    double amount = 0;
    double squares = 0;  ///< The sum of each sample's amount squared.

    Cost& operator+=(const Cost& other) {
        samples += other.samples;
        amount += other.amount;
        squares += other.squares;
        return *this;
    }
};

struct CostPair {
    Cost before;
    Cost after;

    [[nodiscard]] double change() const { return after.amount - before.amount; }
};

/// New over old for the median function. Empty if too few have enough samples to tell.
[[nodiscard]] std::optional<double> common_ratio(std::span<const CostPair> functions);

struct NoiseModel {
    CostPair total;
    std::size_t tests = 1;  ///< How many changes are judged at once.
    double drift = usual_drift;
    double machine_ratio = 1;  ///< New over old, as far as that is put down to the machine's speed.

    /// The largest change, in the direction of this one, that is not significant.
    [[nodiscard]] double noise_of(const CostPair& costs) const;
};

/// Without a given `drift`, a common ratio that a busy machine could cause is put down to the machine.
[[nodiscard]] NoiseModel fit_noise_model(std::span<const CostPair> functions, std::optional<double> drift);

}  // namespace op
