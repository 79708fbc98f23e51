#include "libop/base/text.h"
#include "tests/unit/pp/sketch.h"

#include <csignal>

namespace op::test {
namespace {

class TaskTreeTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(TaskTreeTest);
    CPPUNIT_TEST(threads_fold_into_their_process_and_unfold_under_their_creators);
    CPPUNIT_TEST(like_siblings_collapse_unless_one_stands_out);
    CPPUNIT_TEST(workers_are_shown_one_by_one_when_asked);
    CPPUNIT_TEST(the_padding_of_a_title_is_no_argument);
    CPPUNIT_TEST(pruned_siblings_keep_their_cost);
    CPPUNIT_TEST(a_very_deep_tree_is_a_few_lines);
    CPPUNIT_TEST(selectors_keep_the_chosen_and_their_ancestors);
    CPPUNIT_TEST_SUITE_END();

    Sketch sketch_;
    const ImageId code_ = sketch_.table_image("code", {});
    const ContextId make_ = sketch_.process("/bin/make", 1);
    std::uint32_t last_pid_ = 1;

    ContextId child(ContextId parent, const std::string& name, std::uint64_t samples) {
        const ContextId context = sketch_.process("/bin/" + name, ++last_pid_, parent);
        sketch_.add(context, code_, 0, samples);
        return context;
    }

    /// Each line's total, self, status and name.
    std::string tree(const std::string& words = {}) {
        const std::string text = sketch_.text(std::string(trim("--tree -n " + words)));
        std::string brief;
        for (const std::string_view line : split(std::string_view(text).substr(0, text.size() - 1), '\n')) {
            for (const std::string_view field :
                 {line.substr(0, 9), line.substr(18, 9), line.substr(47, 10)}) {
                brief += std::string(trim(field)) + " ";
            }
            brief += std::string(line.substr(77)) + "\n";
        }
        return brief;
    }

    void threads_fold_into_their_process_and_unfold_under_their_creators() {
        const ContextId idle = sketch_.thread(make_, "idle", 50);
        sketch_.add(sketch_.thread(idle, "busy", 51), code_, 0, 30);
        const ContextId compiler = child(idle, "cc", 70);
        sketch_.journal.exits.push_back({TaskId{number_of(compiler)}, 1, SIGKILL});
        sketch_.save();
        assert_text("100 30 running make (1)\n70 70 signal 9 `- cc (2)\n", tree());
        assert_text(
            "100 0 running make (1)\n100 0 running `- idle (50)\n30 30 running    |- busy (51)\n70 70 signal "
            "9    `- cc (2)\n",
            tree("--group-by=thread"));
    }

    void like_siblings_collapse_unless_one_stands_out() {
        using namespace std::string_literals;
        for (std::uint32_t i = 0; i < 6; ++i) {
            const ContextId compiler = child(make_, "cc", i == 2 ? 90 : 1);
            sketch_.journal.execs.push_back(
                {TaskId{number_of(compiler)}, 1, "cc", "/bin/cc", "cc\0file "s + std::to_string(i) + '\0'});
            sketch_.journal.exits.push_back({TaskId{number_of(compiler)}, 2, i == 5 ? 256 : 0});
            child(compiler, "as", 1);
        }
        sketch_.save();
        assert_text(
            "101 0 running make (1)\n10 5 1 failed |- cc x 5\n5 5 running |  `- as x 5\n"
            "91 90 exit 0 `- cc (6): cc 'file 2'\n1 1 running    `- as (7)\n",
            tree("--cmdline"));
    }

    void workers_are_shown_one_by_one_when_asked() {
        for (const std::uint64_t samples : {9U, 9U, 1U, 1U}) {
            child(make_, "worker", samples);
        }
        sketch_.save();
        assert_text("20 0 running make (1)\n20 20 running `- worker x 4\n", tree());
        assert_text(
            "20 0 running make (1)\n9 9 running |- worker (2)\n9 9 running |- worker (3)\n2 2  `- ... 2 "
            "more\n",
            tree("--expand -t 10"));
        assert_contains(sketch_.on_screen("--tree"),
                        "total       % self       %  made by status  start end  name\n"
                        "   20 100.000    0       0  fork    running 0.000   -  make (1)\n"
                        "   20 100.000   20 100.000  fork    running 0.000   -  `- worker x 4\n"
                        "Similar tasks share a line; --expand shows each.\n");
        assert_contains(sketch_.on_screen("--tree tgid:2,3,4,5"), "`- worker (5)\n");
        assert_contains(sketch_.on_screen("--tree", 60), "\ntotal       % self  made by status  end  name\n");
        assert_contains(sketch_.opreport("-l --expand").errors, "--expand has no effect");
    }

    void the_padding_of_a_title_is_no_argument() {
        using namespace std::string_literals;
        const std::string padding(40, '\0');
        for (const std::string& line :
             {"db: writer "s + padding, "db: log"s + padding + "old\0"s, "sh\0\0\0x\0"s}) {
            child(make_, "a" + std::to_string(last_pid_), 1);
            sketch_.journal.starts.back().command_line = line;
        }
        sketch_.journal.execs.push_back(
            {TaskId{number_of(child(make_, "b", 1))}, 1, "b", "/bin/b", "b\0\0\0"s});
        sketch_.save();
        const std::string text = tree("--cmdline");
        for (const char* end : {": 'db: writer'\n", ": 'db: log' old\n", ": sh '' '' x\n", ": b '' ''\n"}) {
            assert_contains(text, end);
        }
        assert_contains(sketch_.on_screen("--tree -n", 62),
                        "|- a1 (2):\n" + std::string(46, ' ') + "'db: writer'\n");
    }

    void pruned_siblings_keep_their_cost() {
        child(child(make_, "small", 1), "smaller", 1);
        child(make_, "large", 95);
        child(make_, "slight", 3);
        sketch_.save();
        assert_text("100 0 running make (1)\n95 95 running |- large (4)\n5 4  `- ... 2 more\n",
                    tree("--threshold=4"));
    }

    void a_very_deep_tree_is_a_few_lines() {
        ContextId parent = make_;
        for (int i = 0; i < 100000; ++i) {
            parent = sketch_.process(i % 2 == 0 ? "/bin/sh" : "/bin/make", ++last_pid_, parent);
        }
        sketch_.add(parent, code_, 0, 7);
        sketch_.save();
        const std::string text = tree();
        CPPUNIT_ASSERT_EQUAL(std::size_t{7}, split(trim(text), '\n').size());
        assert_contains(text, "`- ... 99995 more, each below the last\n");
        assert_contains(text, "7 7 running                `- make (100001)\n");
    }

    void selectors_keep_the_chosen_and_their_ancestors() {
        const ContextId shell = child(make_, "sh", 1);
        child(shell, "cc", 20);
        sketch_.process("/bin/quiet", 90, shell);
        child(make_, "ld", 300);
        sketch_.tables.contexts.back().cgroup = "/build/link";
        sketch_.save();
        const std::string branch =
            "21 0 running make (1)\n21 1 running `- sh (2)\n20 20 running    |- cc (3)\n0 0 running    `- "
            "quiet (90)\n";
        assert_text(branch, tree("subtree:sh"));
        assert_text(branch, tree("subtree:2"));
        assert_text("20 0 running make (1)\n20 0 running `- sh (2)\n20 20 running    `- cc (3)\n",
                    tree("comm:c?"));
        assert_text("300 0 running make (1)\n300 300 running `- ld (4)\n", tree("cgroup:/build"));
        assert_contains(sketch_.refusal("--tree cgroup:/buil"), "--group-by=cgroup");
        assert_contains(sketch_.refusal("-l subtree:nobody"), "opreport --tree");
    }
};
REGISTER_SUITE(TaskTreeTest);

}  // namespace
}  // namespace op::test
