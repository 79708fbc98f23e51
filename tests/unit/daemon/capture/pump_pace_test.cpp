#include "daemon/capture/pump_pace.h"

#include "libop/base/quantity.h"
#include "tests/unit/support.h"

namespace op {
namespace {

/// The passes in ten seconds of a steady flow, with one at least each second, for the end of a window.
std::size_t passes_at(std::size_t samples_per_second) {
    PumpPace pace;
    std::size_t passes = 0;
    pace.note_pass(hour, 0, false);
    for (Nanoseconds now = hour; now < hour + 10 * second; ++passes) {
        const Nanoseconds pause = std::min(pace.pause(), second);
        now += pause;
        pace.note_pass(now, samples_per_second * pause / second, false);
    }
    return passes;
}

class PumpPaceTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(PumpPaceTest);
    CPPUNIT_TEST(a_trickle_of_samples_adds_no_pass);
    CPPUNIT_TEST(a_busy_cpu_is_read_ten_times_a_second);
    CPPUNIT_TEST(a_change_is_followed_up_quickly_for_a_while);
    CPPUNIT_TEST_SUITE_END();

    void a_trickle_of_samples_adds_no_pass() {
        CPPUNIT_ASSERT_EQUAL(std::size_t{10}, passes_at(0));
        CPPUNIT_ASSERT_EQUAL(std::size_t{10}, passes_at(150));
    }

    void a_busy_cpu_is_read_ten_times_a_second() {
        CPPUNIT_ASSERT_EQUAL(std::size_t{1 + 90}, passes_at(1000));
    }

    void a_change_is_followed_up_quickly_for_a_while() {
        PumpPace pace;
        pace.note_pass(hour, 0, true);
        pace.note_pass(hour + 45 * millisecond, 0, false);
        CPPUNIT_ASSERT_EQUAL(15 * millisecond, pace.pause());
        pace.note_pass(hour + 60 * millisecond, 0, false);
        CPPUNIT_ASSERT_EQUAL(PumpPace::idle_pause, pace.pause());
    }
};

REGISTER_SUITE(PumpPaceTest);

}  // namespace
}  // namespace op
