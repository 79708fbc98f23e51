#include "libop/base/text.h"
#include "tests/unit/pp/sketch.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

namespace op::test {
namespace {

/// Samples by stack, which is names from the root down. "cut" is the mark of a truncated one.
using Work = std::map<std::string, std::uint64_t>;

/// A hundred functions, each with that many samples.
Work spread(const std::string& prefix, std::uint64_t samples, Work others = {}) {
    for (int i = 0; i < 100; ++i) {
        others[fmt::format("{}{}", prefix, i)] = samples;
    }
    return others;
}

struct Builds : Sketch {
    ContextId task = process("/bin/demo", 100);
    bool has_charged_time = true;

    explicit Builds(bool with_stacks = false) { recording.stack_depth = with_stacks ? 10'000 : 0; }

    /// A function called "?" is code outside any, and "sub" has a name made from its address.
    void add_image(const std::string& path, const Work& work) {
        std::map<std::string, std::uint64_t> addresses;
        for (const auto& [stack, samples] : work) {
            for (const std::string_view name : split(stack, ' ')) {
                addresses.emplace(name, 16 * addresses.size());
            }
        }
        std::vector<Symbol> symbols;
        for (const auto& [name, address] : addresses) {
            if (name != "?") {
                symbols.push_back({{address}, 16, name == "sub" ? fmt::format("sub_{:x}", address) : name});
            }
        }
        std::ranges::sort(symbols, {}, &Symbol::start);
        const ImageId image = table_image(path, symbols, ImageKind::kernel);
        tables.contents.back().hash = tables.contents.back().symbols_hash;
        for (const auto& [stack, samples] : work) {
            StackFrame frame;
            for (const std::string_view name : split(stack, ' ')) {
                frame = {static_cast<StackId>(tables.frames.size() + 1), frame.id, image,
                         FileOffset{addresses.at(std::string(name))}, name == "cut" ? "depth" : ""};
                tables.frames.push_back(frame);
            }
            add(image, {.context = task, .stack = frame.caller, .offset = frame.offset, .samples = samples});
            charged_ += samples * millisecond;
        }
    }

    void record(const std::string& session, const Work& work) {
        add_image("/bin/demo", work);
        const CpuTime charged{std::exchange(charged_, 0), 0};
        window.charged = has_charged_time ? std::optional(charged) : std::nullopt;
        save(session);
    }

    void repeat(const std::string& session, const std::vector<std::uint64_t>& runs) {
        recording.is_repeat = true;
        for (const std::uint64_t samples : runs) {
            record(session, {{"work", samples}});
        }
    }

    [[nodiscard]] Outcome gate(const std::string& more = "") const {
        return opreport("--diff old new --fail-above=2" + more);
    }

private:
    Nanoseconds charged_ = 0;
};

Outcome gate_on(const Work& before, const Work& after, bool with_stacks = false) {
    Builds builds(with_stacks);
    builds.record("old", before);
    builds.record("new", after);
    return builds.gate();
}

Outcome gate_on_runs(const std::vector<std::uint64_t>& before, const std::vector<std::uint64_t>& after) {
    Builds builds;
    builds.repeat("old", before);
    builds.repeat("new", after);
    return builds.gate();
}

void assert_passes(const Outcome& outcome) {
    CPPUNIT_ASSERT_EQUAL_MESSAGE(outcome.errors + outcome.output, 0, outcome.status);
}

void assert_fails(const Outcome& outcome, std::string_view reason) {
    CPPUNIT_ASSERT_EQUAL_MESSAGE(outcome.errors + outcome.output, 3, outcome.status);
    assert_contains(outcome.errors, reason);
}

class GateTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(GateTest);
    CPPUNIT_TEST(a_slowdown_all_over_fails);
    CPPUNIT_TEST(the_charged_time_sharpens_the_total_but_cannot_be_outvoted);
    CPPUNIT_TEST(one_function_fails_though_the_total_is_within_noise);
    CPPUNIT_TEST(cost_that_moved_passes_even_on_a_slower_machine);
    CPPUNIT_TEST(stacks_find_growth_that_is_spread_beneath_a_caller);
    CPPUNIT_TEST(stacks_show_what_was_split_off_or_inlined);
    CPPUNIT_TEST(truncated_stacks_change_no_caller);
    CPPUNIT_TEST(stacks_on_one_side_are_not_used);
    CPPUNIT_TEST(repeats_measure_the_noise);
    CPPUNIT_TEST(sides_may_differ_in_their_number_of_runs);
    CPPUNIT_TEST(a_failed_run_is_left_out);
    CPPUNIT_TEST(the_smallest_change_is_where_the_gate_turns);
    CPPUNIT_TEST(lost_samples_are_no_growth);
    CPPUNIT_TEST(what_both_sides_sampled_is_gated);
    CPPUNIT_TEST(an_image_with_names_on_one_side_has_no_verdict);
    CPPUNIT_TEST_SUITE_END();

    void a_slowdown_all_over_fails() {
        for (const std::uint64_t samples : {27U, 42U, 80U}) {
            assert_fails(gate_on(spread("f", 20), spread("f", samples)), "the total grew by");
        }
        assert_fails(gate_on(spread("f", 20), spread("renamed", 27)),
                     "the total grew by 700.0 ms, which is 35.0%");
        assert_fails(gate_on(spread("f", 2000), spread("f", 2400)), "the total grew by");
        assert_passes(gate_on(spread("f", 27), spread("f", 20)));
    }

    void the_charged_time_sharpens_the_total_but_cannot_be_outvoted() {
        assert_fails(gate_on(spread("f", 3), spread("f", 4)), "the total grew by 100.0 ms");
        Builds builds;
        builds.record("old", spread("f", 3));
        builds.add_image("/bin/demo", spread("f", 4));
        builds.save("new");  // It was charged as much as the old one.
        assert_passes(builds.gate());
    }

    void one_function_fails_though_the_total_is_within_noise() {
        const Outcome outcome = gate_on(spread("f", 20, {{"g", 20}}), spread("f", 20, {{"g", 150}}));
        assert_fails(outcome, "g grew by 130.0 ms");
        assert_contains(outcome.output, "(+6.4%), within the noise");
        assert_fails(gate_on(spread("f", 20, {{"a", 100}}), spread("f", 20, {{"b", 100}, {"g", 150}})),
                     "g grew");
    }

    /// What is not moved takes 5% longer.
    void cost_that_moved_passes_even_on_a_slower_machine() {
        for (const bool with_stacks : {false, true}) {
            const auto passes = [&](const Work& before, const Work& after) {
                assert_passes(gate_on(before, after, with_stacks));
            };
            passes({{"same", 4000}, {"a", 200}}, {{"same", 4200}, {"renamed", 210}});
            passes({{"same", 4000}, {"a", 300}, {"b", 100}}, {{"same", 4200}, {"a", 100}, {"b", 320}});
            passes(spread("f", 2, {{"same", 4000}}), {{"same", 4200}, {"inlined", 210}});
            passes(spread("f", 40, {{"g", 10}}), spread("f", 32, {{"g", 1010}}));
            passes({{"slow", 1000}}, {{"fast", 280}});
        }
    }

    void stacks_find_growth_that_is_spread_beneath_a_caller() {
        const Work before = spread("main parse f", 2, {{"main other", 4000}});
        const Work after = spread("main parse f", 5, {{"main other", 4000}});
        const Outcome outcome = gate_on(before, after, true);
        assert_fails(outcome, "parse, with what it calls, grew by 300.0 ms");
        assert_contains(outcome.output, "No function changed");
        assert_contains(outcome.output.substr(outcome.output.find("Inclusive")),
                        "\n200.0 ms     500.0 ms     +300.0 ms");
        // Recursion adds nothing.
        assert_passes(gate_on({{"main r", 200}, {"main other", 4000}},
                              {{"main r r r", 200}, {"main other", 4200}}, true));
    }

    /// Without stacks, each of the first two would be a function that grew while the rest stayed level.
    void stacks_show_what_was_split_off_or_inlined() {
        assert_passes(gate_on({{"main f", 4000}}, {{"main f", 4000}, {"main f part", 200}}, true));
        assert_passes(
            gate_on({{"main f", 10}, {"main f g", 4000}}, {{"main f", 210}, {"main f g", 4000}}, true));
        assert_fails(gate_on({{"main f", 4000}}, {{"main f", 4000}, {"main extra", 200}}, true),
                     "extra grew");
        assert_fails(
            gate_on({{"main f", 4000}, {"main f g", 50}}, {{"main f", 4000}, {"main f g", 300}}, true),
            "g grew");
    }

    void truncated_stacks_change_no_caller() {
        const Outcome outcome = gate_on({{"cut f", 1000}, {"main g f", 1000}}, {{"main g f", 2000}}, true);
        assert_passes(outcome);
        assert_lacks(outcome.output, "Inclusive");
    }

    void stacks_on_one_side_are_not_used() {
        Builds builds(true);
        builds.record("old", {{"f", 300}, {"f g", 300}});
        builds.recording.stack_depth = 0;
        builds.record("new", {{"f", 300}, {"g", 300}});
        for (const char* words : {"--diff old new -i f", "--diff new old -i f"}) {
            const Outcome outcome = builds.opreport(words);
            assert_contains(outcome.output, "Total: 0.0 ms");
            assert_lacks(outcome.errors, "warning");
        }
    }

    void repeats_measure_the_noise() {
        const Outcome steady = gate_on_runs({1000, 1004, 998, 1002, 996}, {1040, 1044, 1038, 1042, 1036});
        assert_fails(steady, "the total grew by 40.0 ms, which is 4.0%");
        assert_contains(steady.output,
                        "Old: old, 1000.0 ms of cpu-clock as the mean of 5 runs, in 5000 samples");
        // The standard error is 2 ms, and Student's t with 8 degrees of freedom is 5.04.
        assert_contains(steady.output, "could show: 10.1 ms (1.0%), as measured over 5 old and 5 new runs");
        assert_passes(gate_on_runs({800, 1300, 900, 1200, 800}, {1000, 1500, 1100, 1400, 1000}));
        assert_fails(gate_on_runs({970, 1030}, {1320, 1380}), "the total grew");
    }

    void sides_may_differ_in_their_number_of_runs() {
        const Outcome outcome = gate_on_runs({1000}, {1000, 1004, 996});
        assert_passes(outcome);
        assert_lacks(outcome.errors, "warning");
        assert_fails(gate_on_runs({1000, 1004, 998, 1002, 996}, {1060}), "the total grew by 60.0 ms");
    }

    void a_failed_run_is_left_out() {
        Builds builds;
        builds.repeat("old", {1000, 1002, 998});
        builds.repeat("new", {1200, 1202, 1198});
        builds.journal.exits.push_back({TaskId{1}, second, SIGINT});
        builds.repeat("new", {100});
        const Outcome outcome = builds.gate();
        assert_fails(outcome, "the total grew by 200.0 ms");
        assert_contains(outcome.errors, "1 of the new profile's 4 runs failed");
    }

    /// A tenth of the 2,000 ms, and 30 ms for any run.
    void the_smallest_change_is_where_the_gate_turns() {
        Builds builds;
        builds.record("old", {{"f", 2000}});
        builds.record("new", {{"f", 2229}});
        builds.record("slower", {{"f", 2231}});
        const std::string said = "could show: 230.0 ms (11.5%), if the machine's speed varies by 10%";
        assert_passes(builds.gate());
        assert_contains(builds.gate().errors, "could not have shown growth of under 11.5%");
        assert_contains(builds.gate().output, said);
        assert_contains(builds.gate(" -n").errors, said);
        assert_contains(builds.gate(" --format=svg").output, "230.0 ms (11.5%)");
        const std::string json = builds.gate(" --format=json").output;
        constexpr std::string_view key = R"("smallest_change_percent":)";
        CPPUNIT_ASSERT_DOUBLES_EQUAL(11.5, std::stod(json.substr(json.find(key) + key.size())), 0.01);
        assert_fails(builds.opreport("--diff old slower --fail-above=2"), "the total grew");
    }

    void lost_samples_are_no_growth() {
        Builds builds;
        builds.has_charged_time = false;
        builds.window.counters = {{"lost.ring-full", 4000}};
        builds.record("old", {{"f", 6000}});
        builds.window.counters = {};
        builds.record("new", {{"f", 10'000}});
        assert_passes(builds.gate());
    }

    void what_both_sides_sampled_is_gated() {
        Builds builds;
        builds.recording.events.front().user = false;
        builds.record("old", spread("f", 20));
        builds.recording.events.front().user = true;
        builds.add(builds.task, builds.table_image("/lib/libc.so", {}), 0, 500);
        builds.record("new", spread("f", 30));
        assert_fails(builds.gate(), "the total grew by 1000.0 ms");
    }

    /// The library has lost its file, has been stripped, or has been stripped of all but one function.
    void an_image_with_names_on_one_side_has_no_verdict() {
        for (const Work& nameless : {Work{{"?", 900}}, Work{{"sub", 900}}, Work{{"a", 800}, {"sub", 100}}}) {
            Builds builds;
            builds.add_image("/lib/libx.so", nameless);
            builds.record("old", {{"f", 100}});
            builds.add_image("/lib/libx.so", {{"a", 800}, {"b", 100}});
            builds.record("new", {{"f", 100}});
            for (const char* words : {"--diff old new --fail-above=0", "--diff new old --fail-above=0"}) {
                const Outcome outcome = builds.opreport(words);
                assert_passes(outcome);
                assert_contains(outcome.output, "No function changed");
                assert_contains(outcome.output, "unmeasured libx.so");
                assert_contains(outcome.errors, "function names for /lib/libx.so are missing in the");
            }
            assert_lacks(builds.text("{ session:old } { session:new }"), "+++");
            assert_passes(builds.opreport("--diff new old -e b --fail-above=0 --drift=0"));
            assert_passes(builds.gate(" -i f,b"));
        }
    }
};
REGISTER_SUITE(GateTest);

}  // namespace
}  // namespace op::test
