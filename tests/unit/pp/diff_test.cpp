#include "libop/base/text.h"
#include "pp/compare/matching.h"
#include "tests/unit/pp/sketch.h"

#include <algorithm>

namespace op::test {
namespace {

const std::string diff = "--diff old current";
const EventInfo cycles{"cycles", "Cycles", "cycles", 2'000'000, 0, true, true};

/// Each call of run() gives an image its samples in the side that is saved next.
struct TwoRuns : Sketch {
    ContextId task = process("/bin/demo", 100);

    void run(const std::string& path, const std::vector<std::pair<std::string, std::uint64_t>>& functions,
             ImageKind kind = ImageKind::anonymous) {
        std::vector<Symbol> symbols;
        symbols.reserve(functions.size());
        for (const auto& [name, samples] : functions) {
            symbols.push_back({{16 * symbols.size()}, 16, name});
        }
        const ImageId image = table_image(path, symbols, kind);
        tables.contents.back().hash = tables.contents.back().symbols_hash;
        for (std::size_t i = 0; i < functions.size(); ++i) {
            add(task, image, 16 * i, functions[i].second);
        }
    }

    /// A line for each row, without the columns of numbers.
    [[nodiscard]] std::string verdicts(const std::string& words = diff) const {
        const std::string table = text("-n " + words);
        std::string lines;
        for (std::string_view line : split(trim(table), '\n')) {
            line.remove_prefix(5 * std::size_t{13});
            lines += std::string(take_word(line)) + " ";
            lines += std::string(take_word(line)) + " ";
            lines += std::string(trim(line)) + "\n";
        }
        return lines;
    }
};

struct FasterBuild : TwoRuns {
    FasterBuild() {
        run("/bin/demo", {{"changed", 400}, {"same", 200}, {"rare", 3}});
        save("old");
        recording.events.front().count /= 2;
        run("/bin/demo", {{"same", 410}, {"changed", 200}});
        save();
    }
};

class DiffTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(DiffTest);
    CPPUNIT_TEST(changes_are_in_time_whatever_the_rates);
    CPPUNIT_TEST(a_side_is_a_name_a_folder_or_a_list);
    CPPUNIT_TEST(only_significant_growth_above_the_limit_fails);
    CPPUNIT_TEST(names_lose_what_compilers_and_runtimes_add);
    CPPUNIT_TEST(libraries_match_across_versions_and_names);
    CPPUNIT_TEST(made_up_names_match_only_in_an_identical_image);
    CPPUNIT_TEST(cycles_become_time_where_the_recording_allows);
    CPPUNIT_TEST(other_events_keep_their_unit);
    CPPUNIT_TEST(a_comparison_that_fails_still_gives_its_notices);
    CPPUNIT_TEST(unlike_sides_are_warned_of);
    CPPUNIT_TEST(bad_command_lines_are_refused);
    CPPUNIT_TEST(the_search_for_sessions_says_each_thing_once);
    CPPUNIT_TEST_SUITE_END();

    void changes_are_in_time_whatever_the_rates() {
        const FasterBuild sketch;
        const std::string report = sketch.text(diff);
        assert_contains(report,
                        "Old: old, 603.0 ms of cpu-clock in 603 samples\n     1.00 s elapsed\n"
                        "New: current, 305.0 ms of cpu-clock in 610 samples\n     1.00 s elapsed\n");
        assert_contains(report, "Of 3 functions, 0 grew and 1 shrank.\n");
        assert_contains(report, "\n400.0 ms     100.0 ms     -300.0 ms    -75.0% ");
        assert_contains(report, "\n3.0 ms       0.0 ms       -3.0 ms      gone ");
        assert_text("shrank demo changed\n- demo same\n- demo rare\n", sketch.verdicts());
        assert_text("shrank demo changed\n", sketch.verdicts(diff + " -t 99"));
        assert_text("- demo same\n", sketch.verdicts("/bin/demo -i same " + diff));
    }

    void a_side_is_a_name_a_folder_or_a_list() {
        const FasterBuild sketch;
        for (const char* words : {"--diff oprofile_data/samples/old oprofile_data", "--diff -l session:old .",
                                  "--diff ./oprofile_data/samples/old/ current demo"}) {
            assert_text("shrank demo changed\n- demo same\n- demo rare\n", sketch.verdicts(words));
        }
        assert_contains(sketch.text("--diff old old,current"), "New: old,current, 908.0 ms");
    }

    /// The total grows by 298 ms, which is 97.7% of 305 ms.
    void only_significant_growth_above_the_limit_fails() {
        const FasterBuild sketch;
        const Outcome outcome = sketch.opreport("--diff current old --fail-above=97%");
        CPPUNIT_ASSERT_EQUAL(3, outcome.status);
        assert_contains(outcome.errors, "changed grew by 300.0 ms, which is 98.4% of the old total");
        assert_contains(outcome.output, "+300.0%");
        CPPUNIT_ASSERT_EQUAL(0, sketch.opreport("--diff current old --fail-above=98").status);
        CPPUNIT_ASSERT_EQUAL(0, sketch.opreport(diff + " --fail-above=0").status);
    }

    void names_lose_what_compilers_and_runtimes_add() {
        for (const char* name :
             {"f", "f.isra.0", "f.constprop.1.isra.0", "f.part.0.cold", "f.cold.2", "f.llvm.8812",
              "f.lto_priv.0", "f@@LIB_2.1", "f [clone .isra.0] [clone .cold]"}) {
            assert_text("f", stable_function_name(name, ImageKind::file));
        }
        for (const char* name : {"", "f@plt", "main.func1.2", "pkg.part", ".cold", "f2"}) {
            assert_text(name, stable_function_name(name, ImageKind::file));
        }
        for (const char* name : {"JS:*f /v1/a.js:3:14", "JS:^f /v2/a.js:9:1", "LazyCompile:~f /a.js:3"}) {
            assert_text("JS:f a.js", stable_function_name(name, ImageKind::anonymous));
        }
        assert_text("JS: a.js:3:14", stable_function_name("JS:* /v1/a.js:3:14", ImageKind::anonymous));
        assert_text("void A$$Lambda.run()",
                    stable_function_name("void A$$Lambda$14/0x00000008c03000.run()", ImageKind::anonymous));
    }

    void libraries_match_across_versions_and_names() {
        TwoRuns sketch;
        sketch.run("/lib/libz.so.1.2", {{"deflate", 500}, {"a", 1}, {"b", 1}}, ImageKind::kernel);
        sketch.run("/lib/libfirst.so", {{"f.isra.0", 400}, {"g", 300}}, ImageKind::kernel);
        sketch.run("/lib/libgone.so", {{"h", 200}});
        sketch.run("anon (tgid:7 range:1-2)", {{"JS:*f /a.js:1:1", 100}});
        sketch.save("old");
        sketch.run("/usr/lib/libz-1.3.so", {{"deflate", 500}, {"c", 1}, {"d", 1}}, ImageKind::kernel);
        sketch.run("/lib/libsecond.so", {{"g", 300}, {"f.constprop.1", 350}, {"f.cold", 50}},
                   ImageKind::kernel);
        sketch.run("/lib/libfresh.so", {{"i", 100}});
        sketch.run("anon (tgid:8 range:3-4)", {{"JS:^f /a.js:2:1", 100}});
        sketch.save();
        assert_text("shrank libgone.so h\ngrew libfresh.so i\n", sketch.verdicts(diff + " -t 1"));
    }

    void made_up_names_match_only_in_an_identical_image() {
        TwoRuns sketch;
        sketch.run("/lib/work", {{"sub_0", 400}, {"sub_10", 100}});
        sketch.save("old");
        sketch.run("/lib/copy", {{"sub_0", 100}, {"sub_10", 300}});
        sketch.save("moved");
        sketch.run("/lib/work", {{"sub_0", 100}, {"sub_10", 399}, {"sub_20", 1}});
        sketch.save();
        assert_text("shrank copy sub_0\ngrew copy sub_10\n", sketch.verdicts("--diff old moved"));
        assert_text("- work [unknown]\n", sketch.verdicts());
        assert_contains(sketch.opreport(diff).errors, "/lib/work was rebuilt");
    }

    /// 100 samples of 2 million cycles, at 4 GHz in a command and 2 GHz on a machine that was half idle.
    void cycles_become_time_where_the_recording_allows() {
        TwoRuns sketch;
        const auto save = [&](const std::string& name) {
            sketch.run("/bin/demo", {{"f", 100}});
            sketch.save(name);
        };
        save("clock");
        sketch.recording.events = {cycles};
        save("untimed");
        sketch.window.events = {{4 * second, second}};
        save("timed");
        sketch.recording.scope = Scope::machine;
        sketch.window.events = {{2 * second, 2 * second}};
        sketch.window.charged = CpuTime{second / 2, second / 2};
        save("machine");
        sketch.recording.scope = Scope::command;  // Its counters are still the machine's.
        sketch.window.charged = CpuTime{80 * millisecond, 0};
        save("charged");
        assert_contains(sketch.text("--diff clock charged"), "New: charged, 80.0 ms of cycles");
        assert_contains(sketch.text("--diff clock timed"), "New: timed, 50.0 ms of cycles");
        assert_contains(sketch.text("--diff timed machine"), "New: machine, 100.0 ms of cycles");
        assert_contains(sketch.text("--diff timed untimed"), "New: untimed, 200000000 of cycles");
        assert_contains(sketch.refusal("--diff clock untimed"),
                        "the new one does not say how long its cycles took");
    }

    void other_events_keep_their_unit() {
        TwoRuns sketch;
        sketch.run("/bin/demo", {{"f", 100}});
        sketch.save("clock");
        sketch.recording.events.push_back({"page-faults", "Faults", "events", 10, 0, true, true});
        sketch.run("/bin/demo", {{"f", 100}});
        sketch.add(ImageId{1}, {.context = sketch.task, .samples = 30}, 1);
        sketch.save("old");
        sketch.recording.events.erase(sketch.recording.events.begin());
        sketch.run("/bin/demo", {{"f", 300}});
        sketch.save();
        assert_contains(sketch.text(diff), "\n300          3000         +2700        +900.0% ");
        assert_contains(sketch.opreport("--diff old old").errors, "comparing cpu-clock; choose another");
        assert_contains(sketch.refusal("--diff clock current"), "no event in common");
    }

    void a_comparison_that_fails_still_gives_its_notices() {
        TwoRuns sketch;
        sketch.run("/bin/demo", {{"f", 100}});
        sketch.save("old");
        sketch.recording.events = {cycles, {"page-faults", "Faults", "events", 10, 0, true, true}};
        sketch.run("/bin/demo", {{"f", 100}});
        sketch.add(ImageId{1}, {.context = sketch.task, .samples = 30}, 1);
        sketch.save();
        assert_contains(sketch.refusal(diff), "event:NAME\nopreport: the old profile is of cpu-clock");
    }

    void unlike_sides_are_warned_of() {
        TwoRuns sketch;
        sketch.recording.events.front().kernel = false;
        sketch.recording.separation = {};
        sketch.window.counters = {{"lost.ring-full", 25}};
        sketch.run("/lib/libc.so", {{"f", 100}});
        sketch.save("old");
        sketch.recording.events.front().kernel = true;
        sketch.recording.separation = {.library = true, .kernel = true};
        sketch.recording.cpu_model = "Other CPU";
        sketch.window.counters = {};
        sketch.run("/lib/libc.so", {{"f", 100}});
        sketch.run("kallsyms", {{"schedule", 300}}, ImageKind::kernel);
        sketch.save();
        assert_text("unmeasured kallsyms schedule\n- libc.so f\n", sketch.verdicts(diff + " --fail-above=1"));
        const std::string report = sketch.text(diff + " --format=json");
        for (const char* part :
             {"only the new profile sampled the kernel", "20.0% of the old profile's samples were lost",
              "and the new one on Other CPU", R"({"side":"old","code":"lost-samples")"}) {
            assert_contains(report, part);
        }
    }

    void bad_command_lines_are_refused() {
        const FasterBuild sketch;
        for (const char* words : {"--diff", "--diff old", "--fail-above=1", "--drift=1", "--diff old ,",
                                  "--diff old current session:old", "--diff { old } { }"}) {
            assert_contains(sketch.refusal(words), "Write --diff OLD NEW");
        }
        for (const char* option : {" -d", " -c", " -X", " --format=html", " --tree", " --group-by=process"}) {
            assert_contains(sketch.refusal(diff + option), "--diff cannot be combined with");
        }
        for (const char* value : {"-1", "nan", "much", ""}) {
            assert_contains(sketch.refusal(diff + " --fail-above=" + value), "--fail-above");
        }
        assert_contains(sketch.refusal("--diff odl current"), "are: current, old");
    }

    void the_search_for_sessions_says_each_thing_once() {
        const FasterBuild sketch;
        for (const std::string& words : {diff, std::string("{ session:old } { }")}) {
            const std::string errors = sketch.opreport(words).errors;
            assert_contains(errors, "using the session directory");
            CPPUNIT_ASSERT_EQUAL_MESSAGE(errors, 1L, std::ranges::count(errors, '\n'));
        }
        assert_text("unmatched-filter\n",
                    sketch.json("session:old,current session-exclude:odl", "code", "warnings"));
        assert_text("", sketch.json("session:old,current session-exclude:old", "code", "warnings"));
    }
};
REGISTER_SUITE(DiffTest);

}  // namespace
}  // namespace op::test
