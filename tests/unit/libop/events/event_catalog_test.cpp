#include "libop/events/event_catalog.h"

#include "libop/base/text.h"
#include "tests/unit/support.h"

#include <fmt/format.h>

namespace op {
namespace {

using Cases = std::initializer_list<std::pair<std::string_view, std::string_view>>;

PmuCapabilities model(const std::string& name) {
    return {.cycles_per_second = 3'000'000'000, .is_amd = name.starts_with("amd"), .model = name};
}

/// Each code as TYPE/CONFIG, then the notices.
std::string found(std::string_view spec, const PmuCapabilities& machine) {
    std::vector<std::string> parts;
    std::vector<std::string> notices;
    for (const PerfCode& code : find_event(parse_counted_event_spec(spec), machine, notices).codes) {
        parts.push_back(fmt::format("{}/{:x}{}", code.type, code.config,
                                    code.config1 != 0 ? fmt::format("/{:x}", code.config1) : ""));
    }
    parts.insert(parts.end(), notices.begin(), notices.end());
    return join(parts, " ");
}

void assert_found(const PmuCapabilities& machine, Cases cases) {
    for (const auto& [spec, codes] : cases) {
        CPPUNIT_ASSERT_EQUAL_MESSAGE(std::string(spec), std::string(codes), found(spec, machine));
    }
}

void assert_refused(const PmuCapabilities& machine, Cases cases) {
    for (const auto& [spec, cause] : cases) {
        test::assert_contains(test::error_from([&, text = spec] { found(text, machine); }), cause);
    }
}

std::vector<CoreKind> alder_lake() {
    test::ScratchFolder sources;
    sources.write("cpu_atom/type", "10\n");
    sources.write("cpu_atom/cpus", "4-5,7\n");
    sources.write("cpu_core/type", "4\n");
    sources.write("cpu_core/cpus", "0-3\n");
    sources.write("software/type", "1\n");
    sources.write("uncore_imc/type", "12\n");
    sources.write("uncore_imc/cpumask", "0\n");
    return read_core_kinds(sources.path());
}

class EventCatalogTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(EventCatalogTest);
    CPPUNIT_TEST(classic_names_mean_the_same_on_every_model);
    CPPUNIT_TEST(a_mask_selects_what_the_cpu_says);
    CPPUNIT_TEST(a_stand_in_is_announced);
    CPPUNIT_TEST(classic_cache_events_count_the_cache_that_they_name);
    CPPUNIT_TEST(a_mask_is_never_dropped);
    CPPUNIT_TEST(raw_codes);
    CPPUNIT_TEST(every_listed_event_and_mask_is_found);
    CPPUNIT_TEST(each_kind_of_core_gets_its_own_code);
    CPPUNIT_TEST(one_kind_of_core_is_no_hybrid);
    CPPUNIT_TEST_SUITE_END();

    void classic_names_mean_the_same_on_every_model() {
        for (const char* name : {"core", "skl", "amd64_fam19h_zen3"}) {
            assert_found(model(name), {{"cpu_clk_unhalted", "0/0"},
                                       {"CPU_CLK_UNHALTED:thread_p", "0/0"},
                                       {"CPU_CLK_UNHALTED:1", "0/6"},
                                       {"GLOBAL_POWER_EVENTS:1", "0/0"},
                                       {"CPU_CYCLES", "0/0"},
                                       {"CYCLES", "0/0"},
                                       {"CPU_CLK", "0/0"},
                                       {"UNHALTED_REFERENCE_CYCLES:0x01", "0/9"},
                                       {"TIMER", "1/0"},
                                       {"RTC_INTERRUPTS", "1/0"},
                                       {"inst_retired.any", "0/1"},
                                       {"INST_RETIRED_ANY_P", "0/1"},
                                       {"INSTR_RETIRED", "0/1"},
                                       {"RETIRED_INSTRUCTIONS", "0/1"},
                                       {"BR_INST_RETIRED", "0/4"},
                                       {"RETIRED_BRANCH_INSTRUCTIONS", "0/4"},
                                       {"BRANCH_RETIRED", "0/4"},
                                       {"BR_MISS_PRED_RETIRED", "0/5"},
                                       {"RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS", "0/5"},
                                       {"BR_MIS_PRED", "0/5"}});
            for (const char* event :
                 {"L2_RQSTS", "L2_LINES_IN", "L2_CACHE_MISS", "DATA_CACHE_ACCESSES", "DATA_CACHE_MISSES",
                  "INSTRUCTION_CACHE_MISSES", "L1_DTLB_AND_L2_DTLB_MISS", "DTLB_MISSES", "DTLB_LOAD_MISSES",
                  "L1D_CACHE", "L1D_CACHE_REFILL"}) {
                CPPUNIT_ASSERT(!found(event, model(name)).empty());
                assert_refused({}, {{event, "no PMU"}});
            }
        }
    }

    void a_mask_selects_what_the_cpu_says() {
        assert_found(model("skl"), {{"LLC_REFS:0x4f", "0/2"},
                                    {"LLC_MISSES:0101", "0/3"},
                                    {"L2_RQSTS", "4/ff24"},
                                    {"l2_rqsts:Miss", "4/3f24"},
                                    {"l2_rqsts.miss", "4/3f24"},
                                    {"L2_RQSTS:63", "4/3f24"},
                                    {"BR_INST_RETIRED:near_call", "4/2c4"},
                                    {"UOPS_ISSUED:stall_cycles", "4/180010e"},
                                    {"UOPS_ISSUED:0x18001", "4/180010e"},
                                    {"OFFCORE_RESPONSE_0:DMND_RFO+ANY_RESPONSE", "4/1b7/10002"}});
        assert_found(model("amd64_fam10h_barcelona"), {{"L2_CACHE_MISS:3", "4/37e"},
                                                       {"L1_DTLB_AND_L2_DTLB_MISS:4K_TLB_RELOAD", "4/146"},
                                                       {"DATA_CACHE_MISSES", "4/41"}});
    }

    void a_stand_in_is_announced() {
        assert_found(
            model("skl"),
            {{"L2_CACHE_MISS", "4/3f24 this CPU has no L2_CACHE_MISS, so L2_RQSTS.MISS stands in for it"},
             {"L1D_CACHE_REFILL",
              "3/10000 this CPU has no L1D_CACHE_REFILL, so L1-dcache-load-misses stands in for it"},
             {"DTLB_LOAD_MISSES",
              "4/108 DTLB_LOAD_MISSES needs a unit mask, so MISS_CAUSES_A_WALK is used"}});
        test::assert_contains(found("LLC_MISSES", model("amd64_fam19h_zen3")), "level 2");
        test::assert_contains(found("L2_CACHE_MISS", model("amd64_fam19h_zen3")), "4/964 this CPU has no");
    }

    // As in perf_event_open(2): the cache is 0 for L1D, 1 for L1I or 3 for the DTLB, and 0x10000 is a miss.
    void classic_cache_events_count_the_cache_that_they_name() {
        for (const auto& [event, code] : Cases{{"DATA_CACHE_ACCESSES", "3/0"},
                                               {"L1D_CACHE", "3/0"},
                                               {"DATA_CACHE_MISSES", "3/10000"},
                                               {"INSTRUCTION_CACHE_MISSES", "3/10001"},
                                               {"DTLB_MISSES", "3/10003"},
                                               {"L1_DTLB_AND_L2_DTLB_MISS", "3/10003"}}) {
            const std::string text = found(event, model("skl"));
            CPPUNIT_ASSERT_EQUAL_MESSAGE(text, std::string(code), text.substr(0, text.find(' ')));
        }
    }

    void a_mask_is_never_dropped() {
        assert_refused(model("skl"), {{"cycles:1", "no unit mask 0x1"},
                                      {"LLC_MISSES:0x4f", "give 0 or 0x41"},
                                      {"BRANCH_RETIRED:0x0c", "no unit mask 0xc"},
                                      {"L2_CACHE_MISS:2", "no unit mask 0x2"},
                                      {"L2_RQSTS:mis", "Did you mean MISS?"},
                                      {"L2_RQSTS:0x100", "no unit mask 0x100"},
                                      {"L2_RQSTS:i", "no unit mask i"},
                                      {"OFFCORE_RESPONSE_0:1", "no unit mask 0x1"}});
        assert_refused(model("amd64_fam10h_barcelona"), {{"L2_CACHE_MISS:0x80", "no unit mask 0x80"},
                                                         {"DATA_CACHE_MISSES:1", "no unit mask 0x1"}});
        assert_refused({}, {{"CPU_CLK_UNHALTED:1", "no PMU"}, {"CPU_CLK_UNHALTED:2", "no unit mask 0x2"}});
    }

    void raw_codes() {
        assert_found(model("skl"), {{"r00c0", "4/c0"}, {"R0x412E", "4/412e"}, {"r2e:0x41", "4/412e"}});
        assert_refused(model("skl"),
                       {{"r412e:1", "does not fit"}, {"r100c0", "bits 16 and 17"}, {"ref", "unknown"}});
        assert_refused({}, {{"r00c0", "no PMU"}});
    }

    void every_listed_event_and_mask_is_found() {
        const PmuCapabilities machine = model("core");
        const std::vector<ListedEvent> events = list_events(machine);
        CPPUNIT_ASSERT(events.size() > 100);
        std::size_t masks = 0;
        for (const ListedEvent& event : events) {
            std::vector<std::string> notices;
            const EventType plain = find_event({event.name}, machine, notices);
            const EventSpec with_default{.name = event.name, .unit_mask = event.default_mask};
            CPPUNIT_ASSERT_EQUAL_MESSAGE(event.name, event.default_mask, plain.unit_mask);
            CPPUNIT_ASSERT_MESSAGE(event.name,
                                   plain.codes == find_event(with_default, machine, notices).codes);
            for (const UnitMask& mask : event.masks) {
                const EventSpec spec{.name = event.name,
                                     .unit_mask = mask.name.empty() ? mask.value : 0,
                                     .mask_name = mask.name};
                CPPUNIT_ASSERT_EQUAL_MESSAGE(event.name, mask.value,
                                             find_event(spec, machine, notices).unit_mask);
            }
            masks += event.masks.size();
        }
        CPPUNIT_ASSERT_GREATER(std::size_t{100}, masks);
    }

    void each_kind_of_core_gets_its_own_code() {
        PmuCapabilities machine = model("skl");
        machine.kinds = alder_lake();
        assert_found(machine,
                     {{"cycles", "0/400000000 0/a00000000"},
                      {"dTLB-load-misses", "3/400010003 3/a00010003"},
                      {"cpu_atom/instructions/", "0/a00000001"},
                      {"page-faults", "1/2"},
                      {"L2_RQSTS", "4/ff24 L2_RQSTS is counted only on cpu_core cores: the others lack it"}});
        test::assert_contains(found("r1a", machine), "4/1a 10/1a a raw code may mean");
        assert_refused(machine, {{"cpu_big/cycles", "cpu_core, cpu_atom"},
                                 {"cpu_atom/L2_RQSTS", "cannot count"},
                                 {"cpu_atom/", "unknown event"},
                                 {"cpu_atom/cs", "software"}});

        const std::vector<PerfCode> codes = codes_for_kinds({4, 0x1a}, machine.kinds);
        CPPUNIT_ASSERT_EQUAL(4U, code_on_cpu(codes, 3, machine.kinds)->type);
        CPPUNIT_ASSERT_EQUAL(10U, code_on_cpu(codes, 7, machine.kinds)->type);
        CPPUNIT_ASSERT(code_on_cpu(codes, 6, machine.kinds) == nullptr);
    }

    void one_kind_of_core_is_no_hybrid() {
        test::ScratchFolder sources;
        sources.write("cpu_core/type", "4\n");
        sources.write("cpu_core/cpus", "0-3\n");
        CPPUNIT_ASSERT(read_core_kinds(sources.path()).empty());
        CPPUNIT_ASSERT(read_core_kinds(sources / "missing").empty());
    }
};
REGISTER_SUITE(EventCatalogTest);

}  // namespace
}  // namespace op
