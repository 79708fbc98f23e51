#include "pp/compare/noise.h"

#include "tests/unit/support.h"

#include <cmath>
#include <random>

namespace op::test {
namespace {

Cost equal_samples(std::uint64_t samples, double step = 1) {
    return {samples, static_cast<double>(samples) * step, static_cast<double>(samples) * step * step};
}

std::size_t count_flagged(const std::vector<CostPair>& functions, std::optional<double> drift = {}) {
    NoiseSources sources{.drift = drift};
    for (const CostPair& function : functions) {
        sources.total.add(function);
    }
    const NoiseModel model(sources, functions.size());
    std::size_t flagged = 0;
    for (const CostPair& function : functions) {
        flagged += std::abs(function.change()) > model.noise_of(function) ? 1 : 0;
    }
    return flagged;
}

/// A program of 300 functions, whose costs fall off as those of real ones do.
class SimulatedProgram {
public:
    /// Each sample stands for one of `steps`, and each of those covers an equal part of the time.
    std::vector<Cost> run(double time, const std::vector<double>& steps, double spread = 0) {
        std::vector<Cost> costs(300);
        for (std::size_t i = 0; i < costs.size(); ++i) {
            const double luck = 1 + spread * std::uniform_real_distribution(-1.0, 1.0)(random_);
            const double own = luck * time / 6.3 / static_cast<double>(i + 1);
            for (const double step : steps) {
                std::poisson_distribution<std::uint64_t> samples(own / static_cast<double>(steps.size()) /
                                                                 step);
                costs[i].add(equal_samples(samples(random_), step));
            }
        }
        return costs;
    }

private:
    std::mt19937 random_{1};
};

std::vector<CostPair> paired(const std::vector<Cost>& before, const std::vector<Cost>& after) {
    std::vector<CostPair> functions;
    for (std::size_t i = 0; i < before.size(); ++i) {
        if (before[i].samples + after[i].samples != 0) {
            functions.push_back({before[i], after[i]});
        }
    }
    return functions;
}

class NoiseTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(NoiseTest);
    CPPUNIT_TEST(sampling_alone_raises_no_alarm_at_any_rates);
    CPPUNIT_TEST(drift_raises_no_alarm_however_many_samples_there_are);
    CPPUNIT_TEST(a_doubled_function_is_found_among_hundreds);
    CPPUNIT_TEST(small_counts_follow_the_binomial);
    CPPUNIT_TEST(a_common_ratio_is_not_put_down_to_the_machine);
    CPPUNIT_TEST(measured_noise_holds_on_a_machine_that_varies_widely);
    CPPUNIT_TEST_SUITE_END();

    /// With no allowance for drift to hide behind. Of 1,000 reports, at most one is expected to flag
    /// anything.
    void sampling_alone_raises_no_alarm_at_any_rates() {
        SimulatedProgram program;
        const std::vector<std::vector<double>> rates{{1}, {0.1}, {20}, {0.2, 10}};
        std::size_t alarms = 0;
        for (const double time : {200, 3000, 50'000, 1'000'000, 5'000'000}) {
            for (std::size_t i = 0; i < 200; ++i) {
                alarms += count_flagged(paired(program.run(time, {1}), program.run(time, rates[i % 4])), 0);
            }
        }
        CPPUNIT_ASSERT_LESSEQUAL(std::size_t{2}, alarms);
    }

    void drift_raises_no_alarm_however_many_samples_there_are() {
        SimulatedProgram program;
        for (const double time : {3e3, 1e6, 1e9}) {
            for (const double speed : {0.95, 1.0, 1.05}) {
                const auto functions =
                    paired(program.run(time, {1}, 0.04), program.run(time * speed, {1}, 0.04));
                CPPUNIT_ASSERT_EQUAL(std::size_t{0}, count_flagged(functions));
            }
        }
    }

    /// It has 5% of 10,000 samples.
    void a_doubled_function_is_found_among_hundreds() {
        SimulatedProgram program;
        for (int i = 0; i < 50; ++i) {
            std::vector<Cost> after = program.run(10'000, {1});
            after[2].add(program.run(10'000, {1})[2]);
            const std::vector<CostPair> functions = paired(program.run(10'000, {1}), after);
            CPPUNIT_ASSERT_EQUAL(std::size_t{1}, count_flagged(functions));
            CPPUNIT_ASSERT_EQUAL(std::size_t{0}, count_flagged({functions.begin() + 3, functions.end()}));
        }
    }

    /// Among two functions, the level is 1 in 4,000. All of 11 on one side is 1 in 2,048.
    void small_counts_follow_the_binomial() {
        const CostPair steady{equal_samples(100), equal_samples(100)};
        CPPUNIT_ASSERT_EQUAL(std::size_t{0}, count_flagged({steady, {{}, equal_samples(11)}}, 0));
        CPPUNIT_ASSERT_EQUAL(std::size_t{1}, count_flagged({steady, {{}, equal_samples(16)}}, 0));
        CPPUNIT_ASSERT_EQUAL(std::size_t{1}, count_flagged({steady, {equal_samples(16), {}}}, 0));
        // At a hundredth of the rate, the old side could easily have missed it.
        const CostPair coarse{equal_samples(1, 100), equal_samples(100)};
        CPPUNIT_ASSERT_EQUAL(std::size_t{0}, count_flagged({coarse, {{}, equal_samples(100)}}, 0));
    }

    void a_common_ratio_is_not_put_down_to_the_machine() {
        const std::vector<CostPair> slower(10, {equal_samples(100'000), equal_samples(140'000)});
        CPPUNIT_ASSERT_EQUAL(std::size_t{10}, count_flagged(slower));
        CPPUNIT_ASSERT_EQUAL(std::size_t{0}, count_flagged(slower, 0.4));
    }

    /// Runs vary by 15%, so that single ones would be flagged more often than not. Of 2,000 pairs of five
    /// runs, two or three are expected to be.
    void measured_noise_holds_on_a_machine_that_varies_widely() {
        std::mt19937 random{1};
        std::normal_distribution<double> time(1e6, 15e4);
        std::size_t alarms = 0;
        for (int pair = 0; pair < 2000; ++pair) {
            NoiseSources sources{.old_runs = 5, .new_runs = 5};
            for (Cost* side : {&sources.total.before, &sources.total.after}) {
                for (int run = 0; run < 5; ++run) {
                    side->runs.push_back(time(random));
                    side->amount = side->squares += side->runs.back() / 5;
                }
            }
            alarms += std::abs(sources.total.change()) > NoiseModel(sources, 1).noise_of_total() ? 1 : 0;
        }
        CPPUNIT_ASSERT_LESSEQUAL(std::size_t{8}, alarms);
    }
};
REGISTER_SUITE(NoiseTest);

}  // namespace
}  // namespace op::test
