// opreport --fail-above: whether the program regressed, and by more than is allowed.
#pragma once

#include "pp/compare/difference.h"

namespace op {

class Gate {
public:
    /// `limit` is in percent of the old total. Without one, nothing fails.
    Gate(const Difference& difference, std::optional<double> limit);

    [[nodiscard]] bool fails() const { return total_fails_ || functions_fail_; }
    /// False for every change if the gate passes.
    [[nodiscard]] bool is_exceeded_by(const CostChange& change) const {
        return fails() && is_over_limit(change);
    }

    /// Notices that say why the gate fails, or what passing it does not prove.
    [[nodiscard]] std::vector<std::string> explain() const { return fails() ? reasons() : caveats(); }

private:
    [[nodiscard]] bool is_over_limit(const CostChange& change) const;
    [[nodiscard]] std::vector<std::string> reasons() const;
    [[nodiscard]] std::vector<std::string> caveats() const;

    const Difference* difference_;
    std::optional<double> limit_;
    bool total_fails_;
    bool functions_fail_;
};

}  // namespace op
