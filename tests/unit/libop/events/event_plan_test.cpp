#include "libop/events/event_plan.h"

#include "libop/events/counter_options.h"
#include "libop/events/machine.h"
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
    CPPUNIT_TEST(a_rate_above_the_kernels_limit_is_lowered);
    CPPUNIT_TEST(a_kind_of_core_without_cpus_is_left_out);
    CPPUNIT_TEST(the_top_clock_rate_is_the_fastest_cores);
    CPPUNIT_TEST(precision_and_guests_are_read_from_sysfs);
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

    void a_rate_above_the_kernels_limit_is_lowered() {
        const EventPlan plan = plan_events({{"cpu-clock"}, {"page-faults"}}, 4000, {.max_sample_rate = 2000});
        CPPUNIT_ASSERT(plan.events[0].info.count == 666'666 && plan.events[1].frequency == 1500);
        CPPUNIT_ASSERT_EQUAL(std::size_t{1}, plan.notices.size());
        test::assert_contains(plan.notices[0],
                              "1500 Hz and not 4000, as kernel.perf_event_max_sample_rate is 2000");
    }

    void a_kind_of_core_without_cpus_is_left_out() {
        test::ScratchFolder devices;
        devices.write("cpu_core/type", "4\n");
        devices.write("cpu_core/cpus", "0-11\n");
        devices.write("cpu_atom/type", "10\n");
        devices.write("cpu_atom/cpus", "\n");
        CPPUNIT_ASSERT(kinds_in_use(read_core_kinds(devices.path())).empty());
        devices.write("cpu_atom/cpus", "12-15\n");
        CPPUNIT_ASSERT_EQUAL(std::size_t{2}, kinds_in_use(read_core_kinds(devices.path())).size());
    }

    void the_top_clock_rate_is_the_fastest_cores() {
        test::ScratchFolder policies;
        policies.write("policy0/cpuinfo_max_freq", "3300000\n");
        policies.write("policy8/cpuinfo_max_freq", "4900000\n");
        policies.write("boost", "1\n");
        CPPUNIT_ASSERT(top_cpu_khz(policies.path()) == 4'900'000 && top_cpu_khz(policies / "absent") == 0);
    }

    void precision_and_guests_are_read_from_sysfs() {
        test::ScratchFolder sys;
        sys.write("module/kvm_intel/refcnt", "0\n");
        sys.write("module/kvm_intel/parameters/enable_mediated_pmu", "N\n");
        CounterFacts facts = CounterFacts::read(sys.path());
        CPPUNIT_ASSERT(facts.max_precision == 0 && !facts.has_guests && !facts.is_mediated);
        sys.write("bus/event_source/devices/cpu_core/caps/max_precise", "3\n");
        sys.write("module/kvm_intel/refcnt", "4\n");
        sys.write("module/kvm_intel/parameters/enable_mediated_pmu", "Y\n");
        facts = CounterFacts::read(sys.path());
        CPPUNIT_ASSERT(facts.max_precision == 2 && facts.has_guests && facts.is_mediated);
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
