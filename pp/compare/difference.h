// What changed between two profiles, in absolute terms, and which changes are more than noise.
#pragma once

#include "pp/compare/runs.h"
#include "pp/query/query.h"

#include <array>

namespace op {

enum class ChangeVerdict : std::uint8_t {
    within_noise,
    grew,
    shrank,
    unmeasured,  ///< Only one side sampled its mode, kernel or user, or has its image's names.
};

struct CostChange : CostPair {
    double noise = 0;
    ChangeVerdict verdict = ChangeVerdict::within_noise;

    /// Sets the noise, and the verdict that follows from it.
    void judge(double noise_level, bool is_measured = true);

    [[nodiscard]] bool is_significant() const {
        return verdict == ChangeVerdict::grew || verdict == ChangeVerdict::shrank;
    }
    /// Empty if there was nothing before.
    [[nodiscard]] std::optional<double> relative_percent() const;
    /// "+12.5%", "new" or "gone".
    [[nodiscard]] std::string relative_text() const;
};

struct FunctionChange : CostChange {
    OwnerId owner{};  ///< In the new profile, like the place.
    PlaceId place{};

    /// Whether cost may have moved to it or from it.
    [[nodiscard]] bool has_changed() const {
        return is_significant() ||
               (verdict != ChangeVerdict::unmeasured && (before.samples == 0 || after.samples == 0));
    }
};

/// For code that treats the old and the new profile alike.
struct ComparedSide {
    const Profile* profile;
    const Counterparts* shared;
    const Runs* runs;
    Cost CostPair::* cost;

    /// Adds one of the profile's entries or stacks to this side of `costs`.
    void add(CostPair& costs, const auto& entry) const {
        runs->add(costs.*cost, entry.count, profile->owners[entry.owner]);
    }
};

struct Difference {
    Comparison comparison;  ///< Each of its profiles has one column.
    std::string unit;       ///< Of every amount: "ns", "cycles" or "events".
    Runs old_runs;
    Runs new_runs;
    bool kernel_on_one_side = false;
    bool user_on_one_side = false;
    bool filters_symbols = false;
    NoiseSources sources;

    CostChange total;
    CostChange measured_total;   ///< `total`, or if that is unmeasured, the part of it that can be compared.
    double smallest_change = 0;  ///< The smallest significant change in `measured_total`.
    std::vector<FunctionChange> functions;  ///< The significant first, and then by the size of the change.
    /// Likewise, but including each function's callees. Empty unless both sides have stacks.
    std::vector<FunctionChange> inclusive;
    /// The sum of the functions that changed, minus what the others lost, which may have moved to them.
    CostChange net;

    [[nodiscard]] std::array<ComparedSide, 2> sides() const;
    /// Whether the samples at this place of the new profile are part of `measured_total`.
    [[nodiscard]] bool is_in_total(PlaceId place) const;
    /// Whether that place can also have a verdict of its own.
    [[nodiscard]] bool is_measured(PlaceId place) const;
    [[nodiscard]] double percent_of_old_total(double amount) const;
    /// Such as "12.5 ms", or a count of events. The unit is chosen to suit the totals.
    [[nodiscard]] std::string amount_text(double amount, bool with_sign = false) const;
    /// "+12.5 ms (+3.1%), within the noise of 40.0 ms"
    [[nodiscard]] std::string describe(const CostChange& change) const;
    /// A sentence that counts the functions that changed.
    [[nodiscard]] std::string summary() const;
    /// A sentence that gives `smallest_change`, and what it rests on.
    [[nodiscard]] std::string sensitivity() const;
};

/// Fills in the rest from `comparison`, whose profiles answer `query`. Throws unless their events can be
/// compared.
void find_difference(Difference& difference, const Query& query, std::optional<double> drift);

}  // namespace op
