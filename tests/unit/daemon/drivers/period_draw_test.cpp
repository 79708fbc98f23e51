#include "daemon/perf/period_draw.h"

#include "module/opkin_period.h"
#include "tests/unit/support.h"

#include <array>

namespace op {
namespace {

struct Outcome {
    double samples = 0;
    double weight = 0;
    std::array<double, 4> by_phase{};  ///< Samples in each quarter of a 1 ms cycle.
};

/// A busy CPU whose timer restarts at each redraw, with a reader that looks in now and then.
Outcome simulate(Nanoseconds length, std::uint32_t seed) {
    PeriodDraw draw(millisecond, seed);
    std::minstd_rand random(seed);
    Outcome outcome;
    std::uint64_t period = opkin_initial_period(millisecond);
    for (Nanoseconds now = 0, next_sample = period; now < length;) {
        now = std::min(length, now + 50 * millisecond + random() % (50 * millisecond));
        for (; next_sample <= now; next_sample += period) {
            ++outcome.samples;
            outcome.weight += static_cast<double>(draw.weigh(next_sample));
            ++outcome.by_phase.at(next_sample % millisecond * 4 / millisecond);
        }
        if (draw.is_due(now)) {
            period = draw.draw();
            draw.took_effect(period, now);
            next_sample = now + period;
        }
    }
    return outcome;
}

class PeriodDrawTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(PeriodDrawTest);
    CPPUNIT_TEST(weights_add_up_to_the_time_that_ran);
    CPPUNIT_TEST(a_cycle_of_the_nominal_period_is_sampled_evenly);
    CPPUNIT_TEST(a_target_that_rarely_runs_is_left_alone);
    CPPUNIT_TEST(a_sample_from_before_a_redraw_has_the_old_weight);
    CPPUNIT_TEST_SUITE_END();

    void weights_add_up_to_the_time_that_ran() {
        const Outcome outcome = simulate(100 * second, 1);
        // Without the halves that redraws throw away, this would be 0.35% short.
        CPPUNIT_ASSERT_DOUBLES_EQUAL(100e9, outcome.weight, 0.05e9);
        CPPUNIT_ASSERT_DOUBLES_EQUAL(100000, outcome.samples, 1000);
    }

    void a_cycle_of_the_nominal_period_is_sampled_evenly() {
        for (std::uint32_t seed = 1; seed <= 50; ++seed) {
            const Outcome outcome = simulate(2 * second, seed);
            for (const double samples : outcome.by_phase) {
                CPPUNIT_ASSERT_DOUBLES_EQUAL(0.25, samples / outcome.samples, 0.04);
            }
        }
    }

    void a_target_that_rarely_runs_is_left_alone() {
        PeriodDraw draw(millisecond, 1);
        for (int sample = 0; sample < 99; ++sample) {
            std::ignore = draw.weigh(second);
        }
        CPPUNIT_ASSERT(!draw.is_due(100 * second));
        std::ignore = draw.weigh(second);
        CPPUNIT_ASSERT(draw.is_due(100 * second));
    }

    void a_sample_from_before_a_redraw_has_the_old_weight() {
        PeriodDraw draw(millisecond, 1);
        draw.took_effect(1000, 50);
        std::ignore = draw.weigh(60);
        draw.took_effect(1200, 100);
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{1000}, draw.weigh(99));
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{1200 + 500}, draw.weigh(101));
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{1200}, draw.weigh(102));
    }
};
REGISTER_SUITE(PeriodDrawTest);

}  // namespace
}  // namespace op
