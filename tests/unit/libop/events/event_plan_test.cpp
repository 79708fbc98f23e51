#include "libop/events/event_plan.h"

#include "tests/unit/support.h"

namespace op {
namespace {

const PmuCapabilities with_pmu{.cycles_per_second = 3'000'000'000, .cpu_khz = 2'000'000};
const PmuCapabilities without_pmu{.cpu_khz = 2'000'000};

std::string planned(std::string_view list, const PmuCapabilities& machine, std::uint32_t frequency = 1000) {
    std::vector<EventSpec> specs;
    append_event_specs(list, specs);
    std::string text;
    for (const PlannedEvent& event : plan_events(specs, frequency, machine).events) {
        text += (text.empty() ? "" : ",") + format_event_spec(event.spec());
    }
    return text;
}

class EventPlanTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(EventPlanTest);
    CPPUNIT_TEST(the_default_is_cycles_only_with_a_pmu);
    CPPUNIT_TEST(a_count_wins_over_the_frequency);
    CPPUNIT_TEST(cycles_fall_back_to_the_clock_at_a_safe_rate);
    CPPUNIT_TEST(a_named_mask_survives_being_stored);
    CPPUNIT_TEST(refusals_name_the_cause);
    CPPUNIT_TEST_SUITE_END();

    void the_default_is_cycles_only_with_a_pmu() {
        CPPUNIT_ASSERT_EQUAL(std::string("cycles:3000000:0:1:1"), planned("default", with_pmu));
        CPPUNIT_ASSERT_EQUAL(std::string("cpu-clock:1000000:0:1:1"), planned("default", without_pmu));
        CPPUNIT_ASSERT_EQUAL(std::string("cpu-clock:250000:0:1:1"), planned("CPU-Clock", with_pmu, 4000));
    }

    void a_count_wins_over_the_frequency() {
        CPPUNIT_ASSERT_EQUAL(std::string("cpu-clock:65536:0:0:1,page-faults:8:0:1:1"),
                             planned("cpu-clock:0x10000::0, page-faults:010", without_pmu, 4000));
    }

    void cycles_fall_back_to_the_clock_at_a_safe_rate() {
        CPPUNIT_ASSERT_EQUAL(std::string("CPU_CLK_UNHALTED:100000:0:1:1"),
                             planned("CPU_CLK_UNHALTED:100000", with_pmu));
        CPPUNIT_ASSERT_EQUAL(std::string("cpu-clock:500000:0:1:0"),
                             planned("CPU_CLK_UNHALTED:1000000:0:1:0", without_pmu));
        CPPUNIT_ASSERT_EQUAL(std::string("cpu-clock:100000:0:1:1"), planned("cycles:6000", without_pmu));
    }

    void a_named_mask_survives_being_stored() {
        const EventSpec spec = parse_event_spec("l2_rqsts:0x1000: Miss+PF_HIT :0");
        CPPUNIT_ASSERT_EQUAL(std::string("l2_rqsts:4096:Miss+PF_HIT:0:1"), format_event_spec(spec));
        CPPUNIT_ASSERT(spec == parse_event_spec(format_event_spec(spec)));
    }

    void refusals_name_the_cause() {
        for (const auto& [list, cause] : std::initializer_list<std::pair<std::string_view, std::string_view>>{
                 {"cpu-clok", "Did you mean cpu-clock?"},
                 {"instructions", "no PMU"},
                 {"cpu-clock:10", "too low"},
                 {"cpu-clock:fast", "its count is not a number"},
                 {"cpu-clock:0:3", "no unit mask 0x3"},
                 {"cpu-clock:0:0:0:0", "leaves out both"},
                 {"cpu-clock:0:0:1:1:1", "more than five"},
                 {"cycles,timer", "twice"},
                 {"cs:1:0:0:1", "only in the kernel"},
                 {"cpu-clock:0:-1", "its unit mask is not a number"},
                 {"", "no name"},
             }) {
            test::assert_contains(test::error_from([text = list] { planned(text, without_pmu); }), cause);
        }
    }
};
REGISTER_SUITE(EventPlanTest);

}  // namespace
}  // namespace op
