// What changed between two profiles, in absolute terms, and which changes are more than noise.
#pragma once

#include "pp/diff/noise.h"
#include "pp/query/comparison.h"
#include "pp/report/report_options.h"

namespace op {

enum class ChangeVerdict : std::uint8_t {
    within_noise,
    grew,
    shrank,
    unmeasured,  ///< Only one side sampled its mode, kernel or user.
};

struct Change : CostPair {
    double noise = 0;
    ChangeVerdict verdict = ChangeVerdict::within_noise;

    [[nodiscard]] bool is_significant() const {
        return verdict == ChangeVerdict::grew || verdict == ChangeVerdict::shrank;
    }
    /// Empty if there was nothing before.
    [[nodiscard]] std::optional<double> relative_percent() const;
    /// "+12.5%", "new" or "gone".
    [[nodiscard]] std::string relative_text() const;
};

struct FunctionChange : Change {
    OwnerId owner{};  ///< In the new profile, like the place.
    PlaceId place{};
};

struct Difference {
    Comparison comparison;  ///< Each of its profiles has one column.
    std::string unit;       ///< Of every amount: "ns", "cycles" or "events".
    double old_scale = 1;   ///< What a weight of 1 amounts to.
    double new_scale = 1;
    bool kernel_on_one_side = false;
    bool user_on_one_side = false;
    NoiseModel model;
    Change total;
    std::vector<FunctionChange> functions;  ///< The significant first, and then by the size of the change.

    /// Whether both sides sampled the mode that this place of the new profile runs in.
    [[nodiscard]] bool is_measured(PlaceId place) const;
    [[nodiscard]] double percent_of_old_total(double amount) const;
    /// For people: "12.5 ms", or a count of events. All have the unit that suits the totals.
    [[nodiscard]] std::string amount_text(double amount, bool with_sign = false) const;
    /// "+12.5 ms (+3.1%), within the noise of 40.0 ms"
    [[nodiscard]] std::string describe(const Change& change) const;
    /// A sentence that counts the functions that changed.
    [[nodiscard]] std::string summary() const;
};

[[nodiscard]] Cost cost_of(const Count& count, double scale);
[[nodiscard]] Change judge_change(const CostPair& costs, const NoiseModel& model, bool is_measured = true);

/// Prints the warnings. Throws unless the sides have events that can be compared.
[[nodiscard]] Difference find_difference(const ReportOptions& options,
                                         const Specification& old_specification);

}  // namespace op
