#include "libop/session/accounts.h"
#include "tests/unit/pp/sketch.h"

namespace op::test {
namespace {

StoredRecording recording_with(std::uint64_t samples, CpuTime charged_ms) {
    StoredRecording recording(
        {.driver = "perf",
         .scope = Scope::command,
         .events = {
             {.name = "cpu-clock", .unit = "ns", .count = millisecond, .kernel = true, .user = true}}});
    recording.sampled[0] = {samples, samples * millisecond};
    recording.charged = CpuTime{charged_ms.user * millisecond, charged_ms.system * millisecond};
    return recording;
}

std::string warning_for(const StoredRecording& recording, const std::vector<Warning>& known = {}) {
    const std::vector<Warning> warnings = check_coverage(recording, known);
    return warnings.empty() ? "" : warnings.front().message;
}

class AccountingTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(AccountingTest);
    CPPUNIT_TEST(the_warning_begins_below_ninety_percent);
    CPPUNIT_TEST(only_what_can_be_judged_is);
    CPPUNIT_TEST(the_likely_cause_is_named);
    CPPUNIT_TEST(cycles_are_held_against_those_counted);
    CPPUNIT_TEST(any_event_is_held_against_its_counter);
    CPPUNIT_TEST(stats_add_up);
    CPPUNIT_TEST_SUITE_END();

    void the_warning_begins_below_ninety_percent() {
        assert_text("", warning_for(recording_with(900, {600, 400})));
        assert_contains(warning_for(recording_with(899, {600, 400})),
                        "only 89.9% of the 1000 ms of CPU time");
    }

    void only_what_can_be_judged_is() {
        assert_text("", warning_for(recording_with(0, {40, 9})));
        StoredRecording user_only = recording_with(950, {1000, 5000});
        user_only.events[0].kernel = false;
        assert_text("", warning_for(user_only));
        user_only.sampled[0].weight = 500 * millisecond;
        assert_contains(warning_for(user_only), "50.0% of the 1000 ms of user time");
        StoredRecording faults = recording_with(1, {1000, 0});
        faults.events[0].unit = "events";
        assert_text("", warning_for(faults));
    }

    void the_likely_cause_is_named() {
        StoredRecording recording = recording_with(100, {1000, 0});
        assert_contains(warning_for(recording), "interrupts off");
        recording.per_task = true;
        assert_contains(warning_for(recording), "too short");
        assert_contains(warning_for(recording, {{"detached", ""}}), "setuid");
        recording.counters["lost.backlog"] = 800;
        assert_contains(warning_for(recording), "were lost");
    }

    void cycles_are_held_against_those_counted() {
        StoredRecording recording = recording_with(250, {1000, 0});
        recording.events[0].unit = "cycles";
        recording.event_totals[0] = {1'000'000'000, second};
        assert_contains(warning_for(recording), "only 25.0%");
        recording.event_totals[0].count = 260'000'000;  // A slow CPU, fully sampled.
        assert_text("", warning_for(recording));
    }

    void any_event_is_held_against_its_counter() {
        StoredRecording recording = recording_with(1000, {1000, 0});
        recording.events[0] = {.name = "cache-misses", .unit = "events", .count = 1000};
        // The command had one of four CPUs. The counters ran on all, and for other tasks too.
        const EventTotal whole{
            .count = 3'000'000, .running = 4 * second, .enabled = 4 * second, .overflowed = 3'000'000};
        const auto warning_with = [&](std::uint64_t EventTotal::* member, std::uint64_t value) {
            recording.event_totals[0] = whole;
            recording.event_totals[0].*member = value;
            return warning_for(recording);
        };
        assert_text("", warning_with(&EventTotal::throttled, 0));
        assert_contains(warning_with(&EventTotal::throttled, 800 * millisecond),
                        "20.0% of cache-misses. The kernel throttled");
        assert_contains(warning_with(&EventTotal::running, 3 * second),
                        "75.0% of cache-misses. Events took turns");
        assert_contains(warning_with(&EventTotal::running, 0), "only 0.0%");
        assert_contains(warning_with(&EventTotal::overflowed, 1'500'000),
                        "50.0% of cache-misses. Its interrupts");
        recording.event_totals[0] = whole;  // Only the command's CPU had turns.
        recording.event_totals[0].profiled = recording.event_totals[0].missed = 1'000'000;
        assert_contains(warning_for(recording), "50.0% of cache-misses. Events took turns");
        const EventSum stored = std::exchange(recording.sampled[0], {3, 3000});
        assert_contains(warning_with(&EventTotal::overflowed, 3000), "only 0.1%");
        recording.sampled[0] = stored;
        recording.counters["lost.ring-full"] = 1000;
        assert_contains(warning_with(&EventTotal::overflowed, 1'500'000),
                        "50.0% of cache-misses. Samples were lost");
    }

    void stats_add_up() {
        Sketch sketch;
        sketch.add(sketch.process("/bin/demo", 1), sketch.table_image("code", {}), 0, 500);
        sketch.window.charged = CpuTime{800 * millisecond, 200 * millisecond};
        sketch.window.counters = {{"lost.backlog", 300},
                                  {"lost.ring-full", 200},
                                  {"unattributed.unmapped", 4},
                                  {"throttled.rate-limit", 7}};
        sketch.save();
        const Outcome outcome = sketch.opreport("--stats -n");
        assert_text(
            "Samples taken                       1000\n"
            "  attributed                         496\n"
            "  unattributed                         4  unmapped: 4\n"
            "  lost                               500  backlog: 300, ring-full: 200\n"
            "Samples throttled                      7  rate-limit: 7\n"
            "Other records lost                     0\n"
            "CPU time charged (ms)             1000.0\n"
            "  explained by the samples         500.0  50.0%\n"
            "Time elapsed (ms)                 1000.0\n"
            "CPUs busy                           1.00\n",
            outcome.output);
        assert_contains(outcome.errors, "explain only 50.0%");
    }
};
REGISTER_SUITE(AccountingTest);

}  // namespace
}  // namespace op::test
