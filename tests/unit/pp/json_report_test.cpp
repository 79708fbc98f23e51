#include "pp/profile/ordered_map.h"
#include "tests/unit/pp/sketch.h"

namespace op::test {
namespace {

class JsonReportTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(JsonReportTest);
    CPPUNIT_TEST(the_overview_sums_the_recordings);
    CPPUNIT_TEST(two_processes_with_one_pid_stay_two);
    CPPUNIT_TEST(a_process_is_named_after_the_thread_that_took_it_over);
    CPPUNIT_TEST(the_tree_has_unsampled_tasks_and_follows_creators);
    CPPUNIT_TEST(a_row_without_a_task_is_still_counted);
    CPPUNIT_TEST(many_addresses_each_keep_their_count);
    CPPUNIT_TEST_SUITE_END();

    void the_overview_sums_the_recordings() {
        Sketch sketch;
        const ContextId task = sketch.process("/bin/a", 1);
        const ImageId image = sketch.table_image("/bin/a", {});
        const std::string keys = "schema driver nmi samples lost cpu_ns";
        sketch.window.charged = CpuTime{70, 7};
        sketch.window.counters = {{"lost.ring-full", 2}, {"throttled.rate", 9}};
        sketch.add(task, image, 0, 6);
        sketch.save();
        assert_text("1 perf false 6 2 77\n", sketch.json("", keys, ""));
        assert_contains(sketch.opreport("").errors, "2 samples were lost, 25% of those taken (ring-full: 2)");
        assert_text("lost-samples\n", sketch.json("", "code", "warnings"));

        sketch.recording.driver = "module";
        sketch.recording.nmi = true;
        sketch.add(task, image, 0, 5'000'000'000);
        sketch.save();
        assert_text("1 null null 5000000006 4 154\n", sketch.json("-t 50", keys, ""));
        assert_text("cpu-clock ns 5000000006 5000000006000000\n",
                    sketch.json("", "name unit samples weight", "events"));
        assert_text("db1 perf false command\ndb1 module true command\n",
                    sketch.json("", "host driver nmi scope", "recordings"));

        sketch.window.charged.reset();
        sketch.save();
        assert_text("null\n", sketch.json("", "cpu_ns", ""));
    }

    void two_processes_with_one_pid_stay_two() {
        Sketch sketch;
        const ImageId image = sketch.table_image("/bin/a", {});
        const ContextId first = sketch.process("/bin/a", 50);
        sketch.add(first, image, 0, 4);
        sketch.add(sketch.thread(first, "helper", 51), image, 0, 2);
        sketch.add(sketch.process("/bin/a", 50), image, 0, 1);
        sketch.tables.contexts[1].cgroup = "/jobs";
        sketch.save();
        assert_text("6 1 50 a\n1 3 50 a\n", sketch.json("--group-by=process", "samples process pid comm"));
        assert_text("4 1 1 50 a\n2 1 2 51 helper\n1 3 3 50 a\n",
                    sketch.json("--group-by=thread", "samples process task tid comm"));
        assert_text("5 /\n2 /jobs\n", sketch.json("--group-by=cgroup", "samples cgroup"));
        assert_text("        6 100.000         1 100.000 a\n", sketch.text("-n --separate=thread"));
    }

    void a_process_is_named_after_the_thread_that_took_it_over() {
        Sketch sketch;
        const ContextId leader = sketch.process("/bin/sh", 50);
        const ContextId usurper = sketch.thread(leader, "helper", 51);
        sketch.journal.execs = {{TaskId{1}, 10, "launcher", "/bin/launcher"},
                                {TaskId{2}, 20, "job", "/bin/job"}};
        sketch.journal.renames = {{TaskId{2}, 30, "job-busy"}};
        const ImageId image = sketch.table_image("/lib/libc.so", {});
        sketch.add(leader, image, 0, 1);
        sketch.add(usurper, image, 0, 2);
        sketch.save();
        assert_text("3 job-busy\n", sketch.json("--group-by=process", "samples comm"));
        assert_text("3\n", sketch.json("tid:50", "samples"));
    }

    void the_tree_has_unsampled_tasks_and_follows_creators() {
        Sketch sketch;
        const ContextId a = sketch.process("/bin/A", 10);
        const ContextId c = sketch.thread(sketch.thread(a, "B", 11), "C", 12);
        const ContextId d = sketch.process("/bin/D", 20, c);
        const ImageId image = sketch.table_image("/lib/libc.so", {{{0}, 8, "f"}, {{8}, 8, "g"}});
        sketch.add(a, image, 0, 1);
        sketch.add(c, image, 0, 2);
        sketch.add(d, image, 8, 4);
        sketch.save();
        assert_text(
            "1 null 1 fork 10 10 A 1 7\n"
            "2 1 1 clone 10 11 B 0 6\n"
            "3 2 1 clone 10 12 C 2 6\n"
            "4 3 4 fork 20 20 D 4 4\n",
            sketch.json("--tree", "id creator process kind pid tid comm samples subtree_samples", "tasks"));
        assert_text("3\n2\n2\n0\n", sketch.json("--tree -e g", "subtree_samples", "tasks"));
        assert_text("4\n3\n", sketch.json("--tree", "samples"));
    }

    void a_row_without_a_task_is_still_counted() {
        Sketch sketch;
        sketch.add(ContextId{9}, sketch.table_image("[unknown]", {}, ImageKind::unknown), 0, 3);
        sketch.save();
        assert_text("3 [unknown] [unknown] null null [unknown] null\n",
                    sketch.json("-dg --group-by=thread", "samples application symbol process tid comm file"));
        assert_text("lost-entries\n", sketch.json("", "code", "warnings"));
    }

    void many_addresses_each_keep_their_count() {
        OrderedMap<std::uint64_t, std::uint64_t> counts;
        for (std::uint64_t i = 0; i < 30'000; ++i) {
            counts[i % 10'000 << 32U] += i / 10'000;
        }
        CPPUNIT_ASSERT_EQUAL(std::size_t{10'000}, counts.size());
        std::uint64_t position = 0;
        for (const auto& [key, count] : counts) {
            CPPUNIT_ASSERT_EQUAL(position++ << 32U, key);
            CPPUNIT_ASSERT_EQUAL(std::uint64_t{3}, count);
        }
    }
};
REGISTER_SUITE(JsonReportTest);

}  // namespace
}  // namespace op::test
