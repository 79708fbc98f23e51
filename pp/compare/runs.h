// One side of a comparison as runs of a command: several if `operf --repeat` made all its recordings, else
// one.
#pragma once

#include "pp/compare/comparison.h"
#include "pp/compare/noise.h"

namespace op {

class Runs {
public:
    Runs() = default;
    /// Takes the samples of failed runs out of the profile, which must have one column. With `as_time`,
    /// amounts are nanoseconds.
    Runs(Profile& profile, bool as_time);

    [[nodiscard]] std::size_t count() const { return count_; }
    [[nodiscard]] std::size_t failed() const { return failed_; }
    /// How many recordings add up to one run.
    [[nodiscard]] std::size_t recordings_per_run() const { return recordings_ / count_; }
    [[nodiscard]] bool includes(std::size_t recording) const { return positions_.at(recording).has_value(); }

    /// Multiplies every amount.
    void scale_by(double scale);
    [[nodiscard]] bool is_scaled() const { return scale_.has_value(); }
    [[nodiscard]] double scale() const { return scale_.value_or(1); }

    /// What `weight` adds to the mean run.
    [[nodiscard]] double amount_of(std::uint64_t weight, std::size_t recording) const;
    void add(Cost& cost, const Count& count, const Owner& owner) const;

private:
    std::vector<double> scales_;   ///< By recording: the amount per unit of weight.
    std::optional<double> scale_;  ///< They include this.
    std::size_t count_ = 1;
    std::size_t failed_ = 0;
    std::size_t recordings_ = 0;
    std::vector<std::optional<std::size_t>> positions_;  ///< By recording: its run, unless it failed.
};

}  // namespace op
