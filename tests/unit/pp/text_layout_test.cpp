#include "pp/export/gmon_file.h"
#include "pp/output/terminal.h"
#include "pp/text/text_parts.h"
#include "tests/unit/pp/sketch.h"

#include <fcntl.h>

#include <array>
#include <csignal>

namespace op::test {
namespace {

const std::string header =
    "CPU: Test CPU, speed 2445.4 MHz (estimated)\n"
    "Counted cpu-clock events (CPU time) with a unit mask of 0x00 (No unit mask) count 1000000\n";

/// 100 samples: `demo` has 60 in heavy, 15 in light, and 25 in a library.
struct Demo : Sketch {
    ContextId main = process("/bin/demo", 100);
    ContextId worker = thread(main, "worker", 101);
    ImageId program = table_image("/bin/demo", {{{0x1200}, 0x100, "heavy"}, {{0x1100}, 0x100, "light"}});
    ImageId library = table_image("/lib/libwork.so", {{{0x500}, 0x100, "_Z3sumi"}});

    Demo() {
        add(main, program, 0x1220, 45);
        add(worker, program, 0x1210, 15);
        add(worker, program, 0x1100, 15);
        add(worker, library, 0x500, 25);
    }
};

class TextLayoutTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(TextLayoutTest);
    CPPUNIT_TEST(a_percentage_is_always_seven_characters);
    CPPUNIT_TEST(the_summary_nests_images_under_their_application);
    CPPUNIT_TEST(symbols_have_only_the_fields_that_tell_something);
    CPPUNIT_TEST(details_are_in_address_order_and_relative_to_their_symbol);
    CPPUNIT_TEST(running_totals_follow_the_order_of_the_rows);
    CPPUNIT_TEST(each_sort_key_gives_its_own_order);
    CPPUNIT_TEST(ties_are_broken_alike_whether_or_not_keys_are_named);
    CPPUNIT_TEST(percentages_and_order_come_from_weights);
    CPPUNIT_TEST(one_kernel_address_widens_them_all);
    CPPUNIT_TEST(separated_threads_are_columns_until_merged);
    CPPUNIT_TEST(threads_merge_into_processes_when_both_vary);
    CPPUNIT_TEST(events_stay_columns_when_cpus_vary_too);
    CPPUNIT_TEST(too_many_tasks_for_columns_are_merged);
    CPPUNIT_TEST(grouping_adds_fields_to_both_tables);
    CPPUNIT_TEST(names_cannot_add_lines_or_reach_the_terminal);
    CPPUNIT_TEST(an_output_file_is_replaced_only_by_a_report);
    CPPUNIT_TEST(a_closed_pipe_is_quiet_and_a_full_disk_is_not);
    CPPUNIT_TEST(a_bad_option_value_lists_the_good_ones);
    CPPUNIT_TEST(an_option_without_effect_is_mentioned);
    CPPUNIT_TEST(unit_masks_are_columns_until_merged);
    CPPUNIT_TEST(timer_mode_has_its_own_header);
    CPPUNIT_TEST(a_terminal_gets_aligned_and_labelled_columns);
    CPPUNIT_TEST(a_long_name_loses_its_innermost_parts_first);
    CPPUNIT_TEST(gprof_adds_up_a_count_too_large_for_one_bin);
    CPPUNIT_TEST_SUITE_END();

    void a_percentage_is_always_seven_characters() {
        assert_text(" 9.0047", format_percent(9.00474));
        assert_text("100.000", format_percent(100));
        assert_text("100.000", format_percent(99.99996));
        assert_text("      0", format_percent(0));
        assert_text("1.0e-03", format_percent(0.001));
        assert_text(" 0.0011", format_percent(0.0011));
    }

    void the_summary_nests_images_under_their_application() {
        Demo demo;
        demo.add(demo.process("/bin/other", 200), demo.table_image("/bin/other", {}), 0, 25);
        demo.save();
        assert_text(header +
                        "cpu-clock:1000000|\n"
                        "  samples|      %|\n"
                        "------------------\n"
                        "      100 80.0000 demo\n"
                        "\tcpu-clock:1000000|\n"
                        "\t  samples|      %|\n"
                        "\t------------------\n"
                        "\t       75 75.0000 demo\n"
                        "\t       25 25.0000 libwork.so\n"
                        "       25 20.0000 other\n",
                    demo.text(""));
        assert_text(
            "      100 80.0000 /bin/demo\n"
            "\t       75 60.0000 /bin/demo\n"
            "\t       25 20.0000 /lib/libwork.so\n",
            demo.text("-nf% -t 30%"));
    }

    void symbols_have_only_the_fields_that_tell_something() {
        Demo demo;
        demo.save();
        assert_text(header +
                        "samples  %        image name               symbol name\n"
                        "60       60.0000  demo                     heavy\n"
                        "25       25.0000  libwork.so               sum(int)\n"
                        "15       15.0000  demo                     light\n",
                    demo.text("-l"));
        assert_text("60       80.0000  heavy\n15       20.0000  light\n", demo.text("-lnx"));
        assert_text(header +
                        "samples  %        app name                 symbol name\n"
                        "60       60.0000  demo                     heavy\n"
                        "25       25.0000  libwork.so               _Z3sumi\n",
                    demo.text("-l -m lib -t 25 -D none"));
    }

    void details_are_in_address_order_and_relative_to_their_symbol() {
        Demo demo;
        demo.save();
        assert_text(header +
                        "vma      samples  %        linenr info                 symbol name\n"
                        "00001200 60       60.0000  (no location information)   heavy\n"
                        "  00001210 15       25.0000  (no location information)\n"
                        "  00001220 45       75.0000  (no location information)\n",
                    demo.text("-dg -t 50"));
        assert_contains(demo.text("-d%"), "  00001210 15       15.0000\n  00001220 45       45.0000\n");
    }

    void running_totals_follow_the_order_of_the_rows() {
        Demo demo;
        demo.save();
        assert_text(header +
                        "samples  cum. samples  %        cum. %     image name               symbol name\n"
                        "15       15            15.0000  15.0000    demo                     light\n"
                        "25       40            25.0000  40.0000    libwork.so               sum(int)\n"
                        "60       100           60.0000  100.000    demo                     heavy\n",
                    demo.text("-lar"));
    }

    void each_sort_key_gives_its_own_order() {
        Demo demo;
        demo.save();
        assert_text("sum(int)\nlight\nheavy\n", demo.json("-l -s vma", "symbol"));
        assert_text("light\nheavy\nsum(int)\n", demo.json("-l -s image,vma", "symbol"));
        assert_text("heavy\nlight\nsum(int)\n", demo.json("-l -s symbol", "symbol"));
    }

    /// The default order is reached by a quicker way.
    void ties_are_broken_alike_whether_or_not_keys_are_named() {
        Sketch sketch;
        const std::vector<Symbol> symbols{{{0x100}, 0x10, "b"}, {{0x200}, 0x10, "a"}, {{0x300}, 0x10, "b"}};
        const std::array images{sketch.table_image("/lib/z.so", symbols),
                                sketch.table_image("/lib/y.so", symbols),
                                sketch.table_image("/lib/z.so", symbols, ImageKind::anonymous, {0x40})};
        for (const std::uint32_t pid : {7U, 6U, 5U, 4U}) {
            const ContextId context = sketch.process(pid % 2 == 0 ? "/bin/even" : "/bin/odd", pid);
            for (const ImageId image : images) {
                for (const std::uint64_t offset : {0x300U, 0x400U, 0x100U, 0x200U}) {
                    sketch.add(image, {.context = context,
                                       .offset{offset},
                                       .samples = 1 + offset / 0x400,
                                       .weight = pid == 4 ? 2000U : 1000U});
                }
            }
        }
        sketch.save();
        for (const std::string more : {"", " -r", " --group-by=process -a", " --group-by=process -r -t 2"}) {
            assert_text(sketch.text("-l -w --sort=sample,image" + more), sketch.text("-l -w" + more));
        }
    }

    void percentages_and_order_come_from_weights() {
        Sketch sketch;
        const ContextId task = sketch.process("/bin/a", 1);
        const ImageId image = sketch.table_image("/bin/a", {{{0}, 8, "often"}, {{8}, 8, "long"}});
        sketch.add(image, {.context = task, .offset{0}, .samples = 3, .weight = 10});
        sketch.add(image, {.context = task, .offset{8}, .samples = 1, .weight = 90});
        sketch.save();
        assert_text("1        90.0000  long\n3        10.0000  often\n", sketch.text("-ln"));
    }

    void one_kernel_address_widens_them_all() {
        Demo demo;
        const ImageId kernel =
            demo.table_image("kallsyms", {{{0x10}, 8, "schedule"}}, ImageKind::kernel, {0xffffffff81000000});
        demo.add(demo.main, kernel, 0x14, 100);
        demo.save();
        const std::string text = demo.text("-dn");
        assert_contains(text,
                        "ffffffff81000010 100      50.0000  kallsyms                 schedule\n"
                        "  ffffffff81000014 100      100.000\n"
                        "0000000000001200 60 ");
    }

    void separated_threads_are_columns_until_merged() {
        Demo demo;
        demo.recording.separation.thread = true;
        demo.save();
        assert_text(header +
                        "Processes with a thread ID of 100\n"
                        "Processes with a thread ID of 101\n"
                        "samples  %        samples  %        image name               symbol name\n"
                        "45       100.000  15       27.2727  demo                     heavy\n"
                        "0              0  25       45.4545  libwork.so               sum(int)\n"
                        "0              0  15       27.2727  demo                     light\n",
                    demo.text("-l"));
        assert_contains(demo.text(""), "          tid:100|          tid:101|\n");
        assert_contains(demo.text("-ln -m tid"), "60       60.0000  demo");
        assert_contains(demo.text("-ln --group-by=process"), "60       60.0000  100      demo");
        assert_text("60\n25\n15\n", demo.json("-l", "samples"));
    }

    void threads_merge_into_processes_when_both_vary() {
        Demo demo;
        demo.recording.separation.thread = true;
        demo.add(demo.process("/bin/demo", 200), demo.program, 0x1200, 7);
        demo.save();
        const Outcome outcome = demo.opreport("");
        assert_contains(outcome.output,
                        "Processes with a thread group ID of 200\n         tgid:100|         tgid:200|\n");
        assert_contains(outcome.output, "      100 100.000         7 100.000 demo\n");
        assert_contains(outcome.errors, "threads are merged");
        assert_contains(demo.text("-n -m tgid"), "      107 100.000 demo\n");
    }

    void events_stay_columns_when_cpus_vary_too() {
        Sketch sketch;
        sketch.recording.events.push_back({"branch-misses", "Misses", "events", 50'000, 0, true, true});
        sketch.recording.separation.cpu = true;
        const ContextId task = sketch.process("/bin/a", 1);
        const ImageId image = sketch.table_image("/bin/a", {});
        sketch.add(image, {.context = task, .cpu = 3, .samples = 2});
        sketch.add(image, {.context = task, .cpu = 0, .samples = 5});
        sketch.add(image, {.context = task, .cpu = 0, .samples = 1}, 1);
        sketch.save();
        const Outcome both = sketch.opreport("");
        assert_contains(both.output, "count 50000\ncpu-clock:1000000|branch-misses:...|\n");
        assert_contains(both.output, "        7 100.000         1 100.000 a\n");
        assert_contains(both.errors, "CPUs are merged");
        assert_contains(sketch.text("event:cpu-clock"), header + "Samples on CPU 0\nSamples on CPU 3\n");
        assert_text("        5 100.000         2 100.000 a\n", sketch.text("-n event:cpu-clock"));
        assert_text("        7 100.000 a\n", sketch.text("-n -m cpu event:cpu-clock"));
        assert_text("cpu-clock 7\nbranch-misses 1\n", sketch.json("", "event samples"));
    }

    void too_many_tasks_for_columns_are_merged() {
        Sketch sketch;
        const ImageId image = sketch.table_image("/bin/a", {});
        for (std::uint32_t pid = 1; pid <= 257; ++pid) {
            sketch.add(sketch.process("/bin/a", pid), image, 0, 1);
        }
        sketch.save();
        const Outcome outcome = sketch.opreport("-n --separate=thread");
        assert_text("      257 100.000 a\n", outcome.output);
        assert_contains(outcome.errors, "--group-by=process");
    }

    void grouping_adds_fields_to_both_tables() {
        Demo demo;
        demo.save();
        assert_text(header +
                        "cpu-clock:1000000|\n"
                        "  samples|      %|pid     |tid     |comm            |\n"
                        "-----------------------------------------------------\n"
                        "       45 45.0000 100      100      demo             demo\n",
                    demo.text("--group-by=thread -r").substr(0, header.size() + 19 + 54 + 54 + 58));
        assert_text(header +
                        "samples  %        pid      tid      comm             cgroup  symbol name\n"
                        "45       45.0000  100      100      demo             /       heavy\n",
                    demo.text("-l --group-by=thread,cgroup -t 40"));
    }

    void names_cannot_add_lines_or_reach_the_terminal() {
        Sketch sketch;
        const std::string path = "/bin/a\n\x1b[2J\xff";
        sketch.add(sketch.process(path, 1), sketch.table_image(path, {{{0}, 8, "f\n\"\xfe"}}), 0, 1);
        sketch.save();
        assert_text("        1 100.000 a\\x0a\\x1b[2J\\xff\n", sketch.text("-n"));
        assert_text("1        100.000  1        a\\x0a\\x1b[2J\\xff f\\x0a\"\\xfe\n",
                    sketch.text("-ln --group-by=process"));
        assert_text("/bin/a\n\x1b[2J\\xff f\n\"\\xfe\n", sketch.json("-l", "image symbol"));
    }

    void an_output_file_is_replaced_only_by_a_report() {
        Demo demo;
        demo.save();
        assert_text("", demo.text("-lnx -t 50 -o report"));
        assert_contains(demo.refusal("-o report nothing"), "matches");
        assert_text("60       80.0000  heavy\n", demo.read("report"));
        assert_contains(demo.refusal("-o missing/report"), "cannot write missing/report");
    }

    void a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
        Demo demo;
        demo.save();
        const Outcome closed = demo.opreport("--session-dir=oprofile_data", [] {
            std::array<int, 2> ends{};
            if (std::signal(SIGPIPE, SIG_IGN) != SIG_ERR && pipe(ends.data()) == 0) {
                close(ends[0]);
                dup2(ends[1], STDOUT_FILENO);
            }
        });
        CPPUNIT_ASSERT_EQUAL(-SIGPIPE, closed.status);
        assert_text("", closed.errors);
        const Outcome full = demo.opreport("", [] { dup2(open("/dev/full", O_WRONLY), STDOUT_FILENO); });
        CPPUNIT_ASSERT_EQUAL(1, full.status);
        assert_contains(full.errors, "No space left");
    }

    void a_bad_option_value_lists_the_good_ones() {
        const Sketch sketch;
        assert_contains(sketch.refusal("--threshold=nan"), "from 0 to 100");
        assert_contains(sketch.refusal("--threshold=101"), "from 0 to 100");
        assert_contains(sketch.refusal("--group-by="), "process, thread, cpu, cgroup");
        assert_contains(sketch.refusal("--sort=size"), "app-name");
        assert_contains(sketch.refusal("--merge=pid"), "tgid");
        assert_contains(sketch.refusal("--tree --group-by=cgroup"), "cgroup:GLOB");
    }

    void an_option_without_effect_is_mentioned() {
        Demo demo;
        demo.save();
        for (const char* words : {"-V all", "-l%", "-s vma", "-Xa", "-X -s symbol", "--format=json -t 1",
                                  "--tree -r", "--stats -l"}) {
            const Outcome outcome = demo.opreport(words);
            CPPUNIT_ASSERT_EQUAL(0, outcome.status);
            assert_contains(outcome.errors, "has no effect");
        }
        assert_text("", demo.opreport("--session-dir=. -Xdgf").errors);
        assert_contains(demo.refusal("-X --format=json"), "two formats");
        assert_contains(demo.refusal("-X --tree"), "cannot be combined");
    }

    void unit_masks_are_columns_until_merged() {
        Sketch sketch;
        sketch.recording.events = {{"L2", "Lines", "events", 10, 1}, {"L2", "Lines", "events", 10, 2}};
        const ContextId task = sketch.process("/bin/a", 1);
        const ImageId image = sketch.table_image("/bin/a", {});
        sketch.add(image, {.context = task, .samples = 1});
        sketch.add(image, {.context = task, .samples = 2}, 1);
        sketch.save();
        assert_text("        1 100.000         2 100.000 a\n", sketch.text("-n"));
        assert_text("        3 100.000 a\n", sketch.text("-n -m unitmask"));
        assert_contains(sketch.text("-m unitmask"), "0x01 (Merged with other masks)");
        assert_contains(sketch.text("-m unitmask unit-mask:2"), "0x02 (As requested)");
    }

    void timer_mode_has_its_own_header() {
        Sketch sketch;
        sketch.recording.events = {{"TIMER", "", "events"}};
        sketch.add(sketch.table_image("/bin/a", {}),
                   {.context = sketch.process("/bin/a", 1), .samples = 2, .weight = 2});
        sketch.save();
        assert_contains(sketch.text(""),
                        "(estimated)\nProfiling through timer interrupt\n          TIMER:0|\n");
        assert_contains(sketch.text("-X"), "<timersetup ");
    }

    void a_terminal_gets_aligned_and_labelled_columns() {
        Demo demo;
        demo.recording.separation.thread = true;
        demo.save();
        assert_contains(demo.on_screen("-d -t 50"),
                        "vma         demo:100        %  worker:101        %  symbol name\n"
                        "00001200          45  100.000          15  27.2727  heavy\n"
                        "  00001210         0        0          15  100.000\n"
                        "  00001220        45  100.000           0        0\n");
    }

    void a_long_name_loses_its_innermost_parts_first() {
        const std::string name = "map<pair<long, char>, int>::operator<(const_iterator) const";
        assert_text(name, shorten_symbol(name, name.size()));
        assert_text("map<pair<...>, int>::operator<(const_iterator) const", shorten_symbol(name, 55));
        assert_text("map<...>::operator<(...) const", shorten_symbol(name, 40));
        assert_text("operator<", shorten_symbol(name, 10));
        assert_text("一...六", shorten("一二三四五六", 9));
        CPPUNIT_ASSERT_EQUAL(std::size_t{4}, display_width("一e\u0301é"));
    }

    void gprof_adds_up_a_count_too_large_for_one_bin() {
        Workshop workshop;
        workshop.run("echo 'int main() { return 0; }' | gcc -xc -o program -");
        const GmonProfile profile{.samples{{workshop.address("program", "main") + 2, 200'000}}};
        workshop.write("gmon.out", encode_gmon(profile));
        assert_contains(workshop.run("gprof -bp program"), "200000.00 200000.00");
    }
};
REGISTER_SUITE(TextLayoutTest);

}  // namespace
}  // namespace op::test
