#include "daemon/drivers/pump_pace.h"

#include "libop/base/quantity.h"
#include "tests/unit/support.h"

namespace op {
namespace {

/// A pump that reads when its pace says so, and at the end of each second, for the window.
struct PacedPump {
    PumpPace pace;
    Nanoseconds now = hour;

    PacedPump() { pace.note_pass(now, 0, false); }

    std::size_t passes_in_next_second(std::size_t samples_per_second) {
        std::size_t passes = 0;
        for (const Nanoseconds end = now + second; now < end; ++passes) {
            const Nanoseconds pause = std::min(pace.pause(), end - now);
            now += pause;
            pace.note_pass(now, samples_per_second * pause / second, false);
        }
        return passes;
    }

    void assert_steady(std::size_t samples_per_second, std::size_t passes_per_second) {
        for (int seconds = 0; seconds < 10; ++seconds) {
            CPPUNIT_ASSERT_EQUAL(passes_per_second, passes_in_next_second(samples_per_second));
        }
    }
};

class PumpPaceTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(PumpPaceTest);
    CPPUNIT_TEST(a_trickle_of_samples_adds_no_pass);
    CPPUNIT_TEST(a_busy_cpu_is_read_ten_times_a_second_from_its_first_samples);
    CPPUNIT_TEST(however_great_a_flood_was_it_is_quiet_a_second_later);
    CPPUNIT_TEST(the_start_of_sampling_is_not_slept_through);
    CPPUNIT_TEST(a_change_is_followed_up_quickly_for_a_while);
    CPPUNIT_TEST_SUITE_END();

    void a_trickle_of_samples_adds_no_pass() {
        PacedPump().assert_steady(0, 1);
        PacedPump().assert_steady(150, 1);
    }

    // The rate that doc/architecture.md gives.
    void a_busy_cpu_is_read_ten_times_a_second_from_its_first_samples() {
        for (const std::size_t samples_per_second : {1000UL, 1'000'000UL}) {
            PacedPump pump;
            CPPUNIT_ASSERT_EQUAL(std::size_t{1}, pump.passes_in_next_second(samples_per_second));
            pump.assert_steady(samples_per_second, 10);
        }
    }

    void however_great_a_flood_was_it_is_quiet_a_second_later() {
        PacedPump pump;
        pump.passes_in_next_second(1'000'000);
        CPPUNIT_ASSERT_GREATER(std::size_t{1}, pump.passes_in_next_second(0));
        pump.assert_steady(0, 1);
    }

    void the_start_of_sampling_is_not_slept_through() {
        PacedPump pump;
        pump.pace.expect_samples(pump.now);
        pump.assert_steady(1000, 10);
    }

    // A program that lives for a twentieth of a second must be seen several times.
    void a_change_is_followed_up_quickly_for_a_while() {
        PumpPace pace;
        pace.note_pass(hour, 0, true);
        Nanoseconds since_change = 0;
        int passes = 0;
        while (pace.pause() <= second) {
            CPPUNIT_ASSERT_LESSEQUAL(50 * millisecond / 3, pace.pause());
            CPPUNIT_ASSERT_LESSEQUAL(5, ++passes);
            since_change += pace.pause();
            pace.note_pass(hour + since_change, 0, false);
        }
        CPPUNIT_ASSERT_GREATEREQUAL(50 * millisecond, since_change);
    }
};

REGISTER_SUITE(PumpPaceTest);

}  // namespace
}  // namespace op
