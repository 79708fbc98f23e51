#include "libop/base/text.h"
#include "tests/unit/pp/sketch.h"

#include <fmt/format.h>

#include <algorithm>

namespace op::test {
namespace {

/// Its functions are 16 bytes each, from 0x10 on. Those whose names start with "sys_" are the kernel's.
struct Stacked : Sketch {
    std::vector<std::string> names{"main", "outer", "hot", "cold", "rec", "sys_read", "a;b\n\xff", "hot"};
    ContextId task = process("/bin/demo", 10);
    ImageId program = table_image("/bin/demo", symbols());
    ImageId kernel = table_image("kallsyms", symbols(), ImageKind::kernel);

    Stacked() { recording.stack_depth = 10'000; }

    [[nodiscard]] std::vector<Symbol> symbols() const {
        std::vector<Symbol> all;
        all.reserve(names.size());
        for (const std::string& name : names) {
            all.push_back({ElfAddress{(all.size() + 1) * 16}, 16, name});
        }
        return all;
    }

    StackId push(StackFrame frame) {
        frame.id = static_cast<StackId>(tables.frames.size() + 1);
        tables.frames.push_back(frame);
        return frame.id;
    }

    /// `path` is names from the root down, with "cut" and "signal" for the marks.
    void sample(const std::string& path, std::uint64_t samples, std::uint32_t event = 0) {
        StackId stack{};
        for (const std::string_view name : split(path, ' ')) {
            const auto position = static_cast<std::uint64_t>(std::ranges::find(names, name) - names.begin());
            stack = push({{},
                          stack,
                          name.starts_with("sys_") ? kernel : program,
                          FileOffset{(position + 1) * 16},
                          name == "cut" ? "depth" : "",
                          name == "signal"});
        }
        const StackFrame leaf = tables.frames.back();
        add(leaf.image, {.context = task, .stack = leaf.caller, .offset = leaf.offset, .samples = samples},
            event);
    }

    void save_usual() {
        sample("main outer", 10);
        sample("main outer hot", 50);
        sample("main outer cold", 4);
        sample("main rec rec rec hot", 30);
        sample("cut hot", 6);
        save();
    }
};

/// A line of 79 dashes for each "-" line.
std::string ruled(const std::string& text) {
    std::vector<std::string> lines;
    for (const std::string_view line : split(text, '\n')) {
        lines.push_back(line == "-" ? std::string(79, '-') : std::string(line));
    }
    return join(lines, "\n");
}

class StackReportsTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(StackReportsTest);
    CPPUNIT_TEST(the_call_graph_counts_an_arc_once_a_sample);
    CPPUNIT_TEST(totals_count_recursion_once);
    CPPUNIT_TEST(trees_sum_what_they_hide);
    CPPUNIT_TEST(a_terminal_indents_every_callee_and_names_the_small_ones);
    CPPUNIT_TEST(a_deep_tree_stays_within_a_terminal);
    CPPUNIT_TEST(folded_lines_are_merged_and_keep_their_shape);
    CPPUNIT_TEST(symbol_filters_choose_whole_stacks);
    CPPUNIT_TEST(a_caller_is_not_split_by_where_its_samples_fell);
    CPPUNIT_TEST(events_and_groups_stay_apart);
    CPPUNIT_TEST(missing_stacks_never_pass_for_whole_ones);
    CPPUNIT_TEST(inlined_functions_are_frames_except_in_the_call_graph);
    CPPUNIT_TEST(a_very_deep_stack_is_reported);
    CPPUNIT_TEST(contradictory_options_are_refused);
    CPPUNIT_TEST_SUITE_END();

    void the_call_graph_counts_an_arc_once_a_sample() {
        Stacked sketch;
        sketch.save_usual();
        assert_text(ruled(R"(-
  6         6.9767  [truncated]
  30       34.8837  rec
  50       58.1395  outer
86       86.0000  hot
  86       100.000  hot [self]
-
  64       100.000  main
10       10.0000  outer
  50       78.1250  hot
  10       15.6250  outer [self]
  4         6.2500  cold
-
)"),
                    sketch.text("-cn -t 5"));
        assert_contains(sketch.text("-c"), ruled("samples  %        symbol name\n-\n"));
        assert_contains(sketch.text("-c"),
                        "\n0              0  rec\n  30       50.0000  hot\n  30       50.0000  rec\n");
        assert_contains(sketch.text("-c%w"), "\n  00000030 50       50.0000  hot\n");
        assert_text("main\nouter\nouter\nmain\nrec\nrec\n[truncated]\n",
                    sketch.json("-c", "symbol", "caller"));
        assert_text("64\n50\n4\n30\n30\n30\n6\n", sketch.json("-c", "samples", "arcs"));
    }

    void totals_count_recursion_once() {
        Stacked sketch;
        sketch.save_usual();
        assert_text(R"(0              0  94       94.0000  main
86       86.0000  86       86.0000  hot
10       10.0000  64       64.0000  outer
0              0  30       30.0000  rec
0              0  6         6.0000  [truncated]
)",
                    sketch.text("--inclusive -n -t 5"));
        assert_contains(sketch.json("--inclusive", "symbol self_samples total_samples", "inclusive"),
                        "rec 0 30\n");
        assert_text(sketch.json("-l", "symbol samples"),
                    sketch.json("-c --inclusive --call-tree", "symbol samples"));
    }

    void trees_sum_what_they_hide() {
        Stacked sketch;
        sketch.save_usual();
        assert_text(R"(      100 100.000         0       0  demo
       94 94.0000         0       0  |- main
       64 64.0000        10 10.0000  |  |- outer
        4  4.0000         4  4.0000  |  |  |- ... 1 below 5%
       50 50.0000        50 50.0000  |  |  hot
       30 30.0000         0       0  |  `- rec x 3
       30 30.0000        30 30.0000  |     hot
        6  6.0000         0       0  `- [truncated]
        6  6.0000         6  6.0000     hot
)",
                    sketch.text("--call-tree -n -t 5"));
        assert_text(R"(      100 100.000  demo
       86 86.0000  |- hot
       50 50.0000  |  |- outer
       50 50.0000  |  |  main
       30 30.0000  |  |- rec x 3
       30 30.0000  |  |  main
        6  6.0000  |  `- ... 1 below 20%
       14 14.0000  `- ... 2 below 20%
)",
                    sketch.text("--bottom-up -n -t 20"));
        assert_text("2 null cold 4\n3 2 outer 0\n4 3 main 0\n",
                    sketch.json("--bottom-up -i cold", "id parent symbol self_samples", "call_tree"));
    }

    void a_terminal_indents_every_callee_and_names_the_small_ones() {
        Stacked sketch;
        sketch.save_usual();
        assert_text(R"(  100 100.000     0       0  demo
   94 94.0000     0       0  |- main
   64 64.0000    10 10.0000  | |- outer
   50 50.0000    50 50.0000  | | |- hot
    4  4.0000     4  4.0000  | | `- cold
   30 30.0000     0       0  | `- rec x 3
   30 30.0000    30 30.0000  |   `- hot
    6  6.0000     0       0  `- [truncated]
    6  6.0000     6  6.0000    `- hot
)",
                    sketch.on_screen("--call-tree -n -t 5"));
        assert_contains(sketch.on_screen("--call-tree -n -t 7"),
                        "    6  6.0000     0       0  `- [truncated] ...\n");
        assert_text(R"(    100 100.000  demo
     86 86.0000  |- hot
     50 50.0000  | |- outer
     50 50.0000  | | `- main
     30 30.0000  | |- rec x 3
     30 30.0000  | | `- main
      6  6.0000  | `- [truncated]
     14 14.0000  `- ... 2 below 20%: outer, cold
)",
                    sketch.on_screen("--bottom-up -n -t 20"));
    }

    void a_deep_tree_stays_within_a_terminal() {
        Stacked sketch;
        std::string path = "main";
        for (int i = 0; i < 12; ++i) {
            path += " outer rec";
        }
        sketch.sample(path + " sys_read", 1);
        sketch.save();
        const std::string text = sketch.on_screen("--call-tree -n");
        for (const std::string_view line : split(text, '\n')) {
            CPPUNIT_ASSERT_MESSAGE(text, line.size() <= 80);
        }
        assert_contains(text, "0  +11 `- outer\n");
        assert_contains(text, "100.000  +22       `- sys_read  in kallsyms\n");
    }

    void folded_lines_are_merged_and_keep_their_shape() {
        Stacked sketch;
        sketch.sample("main signal outer sys_read", 1);
        sketch.sample("nameless a;b\n\xff", 2);
        sketch.sample("hot", 3);
        sketch.add(sketch.task, sketch.program, 0x80, 4);  // The other function called hot.
        sketch.task = sketch.thread(sketch.task, "x;\ty", 11);
        sketch.sample("cut hot", 5);
        sketch.save();
        assert_text(R"(demo;[unknown];a\x3bb\x0a\xff 2
demo;hot 7
demo;main;<signal frame>;outer;sys_read 1
x\x3b\x09y;[truncated];hot 5
)",
                    sketch.text("--format=folded"));
    }

    void symbol_filters_choose_whole_stacks() {
        Stacked sketch;
        sketch.save_usual();
        assert_text("demo;main;rec;rec;rec;hot 30\n", sketch.text("--format=folded -i rec"));
        assert_text("demo;main;outer;cold 4\n", sketch.text("--format=folded -e hot,outer"));
        assert_text("outer 10 64\n",
                    sketch.json("--inclusive -i outer", "symbol self_samples total_samples", "inclusive"));
        assert_text(
            ruled(
                "-\n  4        100.000  outer\n4        100.000  cold\n  4        100.000  cold [self]\n-\n"),
            sketch.text("-cn -i cold"));
        assert_contains(sketch.refusal("--call-tree -i outr"), "the nearest is 'outer'");
    }

    void a_caller_is_not_split_by_where_its_samples_fell() {
        Stacked sketch;
        sketch.recording.separation = {};
        sketch.sample("main", 1);
        sketch.sample("main sys_read", 2);
        sketch.task = sketch.process("/bin/other", 20);
        sketch.sample("main", 4);
        sketch.save();
        const std::string keys = "application symbol total_samples";
        assert_text("/bin/other main 4\n/bin/demo main 3\n/bin/demo sys_read 2\n",
                    sketch.json("--inclusive", keys, "inclusive"));
        assert_text("null main 7\nnull sys_read 2\n", sketch.json("--inclusive -m lib", keys, "inclusive"));
        assert_text("demo;main 1\ndemo;main;sys_read 2\n", sketch.text("--format=folded tgid:10"));
        assert_contains(sketch.text("--call-tree"), " sys_read  in kallsyms\n");
    }

    void events_and_groups_stay_apart() {
        Stacked sketch;
        sketch.recording.events.push_back({"page-faults", "Faults", "", 1, 0, true, true});
        sketch.sample("main hot", 3);
        sketch.task = sketch.thread(sketch.task, "worker", 11);
        sketch.sample("main hot", 1);
        sketch.sample("main cold", 2, 1);
        sketch.save();
        assert_contains(sketch.text("-c"), "\n  0              0  2        100.000  cold\n");
        assert_contains(sketch.text("--inclusive"),
                        "\n0              0  4        100.000  0              0  2        100.000  main\n");
        assert_text("demo-10/10;main;hot 3\nworker-10/11;main;hot 1\n",
                    sketch.text("--format=folded --group-by=thread"));
        assert_text("demo-10;main;hot 4\n", sketch.text("--format=folded --group-by=process"));
        assert_text("demo;main;hot 3\nworker;main;hot 1\n", sketch.text("--format=folded --separate=thread"));
        assert_text("worker;main;cold 2\n", sketch.text("--format=folded event:page-faults"));
        assert_contains(sketch.opreport("--call-tree").errors, "showing cpu-clock");
        assert_contains(sketch.text("--call-tree --group-by=thread"), " demo, pid 10, tid 11, comm worker\n");
    }

    void missing_stacks_never_pass_for_whole_ones() {
        Stacked sketch;
        sketch.sample("main", 1);
        const StackId lost{999};
        const StackId orphan = sketch.push({.caller = lost, .image = sketch.program, .offset{0x20}});
        sketch.add(sketch.program, {.context = sketch.task, .stack = lost, .offset{0x40}, .samples = 2});
        sketch.add(sketch.program, {.context = sketch.task, .stack = orphan, .offset{0x40}, .samples = 3});
        sketch.save("with");
        sketch.recording.stack_depth = 0;
        sketch.sample("hot", 4);
        sketch.save();
        assert_text(
            "demo;[truncated];cold 2\ndemo;[truncated];hot 4\ndemo;[truncated];outer;cold 3\ndemo;main 1\n",
            sketch.text("--format=folded session:with,current"));
        assert_text("demo;hot 4\n", sketch.text("--format=folded"));
        for (const char* option : {"-c", "--inclusive", "--call-tree", "--format=folded"}) {
            assert_contains(sketch.text(option), "hot");
            assert_contains(sketch.opreport(option).errors, "operf -g");
        }
        const Outcome with_stacks = sketch.opreport("-c session:with");
        assert_contains(with_stacks.output, "cold [self]");
        assert_lacks(with_stacks.errors, "operf -g");
    }

    void inlined_functions_are_frames_except_in_the_call_graph() {
        Stacked sketch;
        sketch.write("prog.c", R"(#define INLINE static inline __attribute__((always_inline))
INLINE void inner(void) { asm volatile("spot: nop"); }
INLINE void middle(void) { inner(); }
void host(void) { middle(); }
)");
        sketch.run("cc -g -nostdlib -static -e host prog.c -o prog");
        const ImageId image = sketch.file_image("prog");
        const FileOffset spot = sketch.offset_of("prog", "spot");
        sketch.add(image, {.context = sketch.task,
                           .stack = sketch.push({.image = image, .offset = spot}),
                           .offset = spot,
                           .samples = 2});
        sketch.save();
        assert_text("demo;host;middle;inner;host;middle;inner 2\n", sketch.text("--format=folded"));
        assert_text(
            "host false 4 0 2\ninner true 2 2 2\nmiddle true 3 0 2\n",
            sketch.json("--inclusive -g", "symbol inlined line self_samples total_samples", "inclusive"));
        assert_text("host\n", sketch.json("-c --inclusive", "symbol", "callee"));
        assert_text("host\n", sketch.json("--inclusive", "symbol"));
        assert_lacks(sketch.text("-c"), "inner");
    }

    void a_very_deep_stack_is_reported() {
        Stacked sketch;
        std::string path = "main";
        for (int i = 0; i < 20'000; ++i) {
            path += " rec";
        }
        sketch.sample(path, 1);
        sketch.save();
        assert_contains(sketch.text("--bottom-up"), "rec x 20000\n");
        assert_text("1\n1\n", sketch.json("-c", "samples", "arcs"));
        std::ranges::replace(path, ' ', ';');
        assert_text(fmt::format("demo;{} 1\n", path), sketch.text("--format=folded"));
    }

    void contradictory_options_are_refused() {
        Stacked sketch;
        sketch.save_usual();
        for (const char* words :
             {"-cd", "-c --inlines", "-c --inclusive", "--bottom-up --tree", "--inclusive -a",
              "--call-tree --stats", "--format=folded -c", "--format=folded -t 1"}) {
            assert_contains(sketch.refusal(words), "cannot be combined with");
        }
    }
};
REGISTER_SUITE(StackReportsTest);

}  // namespace
}  // namespace op::test
