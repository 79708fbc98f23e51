#include "daemon/output/generation_recovery.h"
#include "libop/base/content_hash.h"
#include "libop/reader/session_reader.h"
#include "tests/unit/daemon/retain/hand_recorder.h"
#include "tests/unit/support.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

namespace op {
namespace {

constexpr Nanoseconds midnight = 20'000 * day;

using test::HandRecorder;

class CompactionTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(CompactionTest);
    CPPUNIT_TEST(windows_become_minutes_and_hours_and_no_count_changes);
    CPPUNIT_TEST(a_young_session_is_left_alone);
    CPPUNIT_TEST(windows_are_not_merged_across_a_pause_or_a_step_of_the_clock);
    CPPUNIT_TEST(a_merged_window_cannot_outlive_max_age);
    CPPUNIT_TEST(what_cannot_be_dropped_does_not_push_history_out);
    CPPUNIT_TEST(a_step_of_the_clock_ages_nothing);
    CPPUNIT_TEST(what_is_written_meanwhile_is_carried_over);
    CPPUNIT_TEST(brief_siblings_are_folded_with_their_children);
    CPPUNIT_TEST(a_task_with_a_living_descendant_is_never_folded);
    CPPUNIT_TEST(folded_threads_stay_in_their_process);
    CPPUNIT_TEST(pruning_keeps_dead_ancestors_and_counts_what_it_drops);
    CPPUNIT_TEST(pruning_keeps_ancestors_that_an_earlier_recording_saw);
    CPPUNIT_TEST(a_size_bound_drops_the_oldest_images_but_not_a_saved_sessions);
    CPPUNIT_TEST(a_saved_sessions_images_follow_its_changes);
    CPPUNIT_TEST(generated_code_keeps_the_name_that_it_had_at_the_time);
    CPPUNIT_TEST(a_late_sample_that_is_pruned_is_not_missed);
    CPPUNIT_TEST(damage_is_still_told_of_afterwards);
    CPPUNIT_TEST(a_session_that_was_moved_meanwhile_is_not_replaced);
    CPPUNIT_TEST(a_swap_that_was_cut_off_between_two_renames_is_undone);
    CPPUNIT_TEST_SUITE_END();

    test::ScratchFolder scratch_;

    struct RunningTotals {
        Session session;
        std::string rows;  ///< "COMM IMAGE CALL-SITE=SAMPLES/WEIGHT", sorted.
        std::size_t stored_rows = 0;
        std::string warnings;
    };

    [[nodiscard]] RunningTotals read() const {
        SessionReader reader({scratch_ / "samples/current"});
        const Session& session = reader.session();
        std::map<std::string, EventSum> sums;
        RunningTotals reading;
        reader.read_samples([&](const SampleBlock& block, std::uint32_t) {
            for (const SampleRow& row : block.rows) {
                const Image& image = session.images[block.image];
                const Symbol* function =
                    image.generated.empty() ? nullptr : image.generated.function_at(row.offset);
                EventSum& sum =
                    sums[fmt::format("{} {} {}", session.tasks[session.contexts[row.context].task].last_comm,
                                     function != nullptr ? function->name : image.path,
                                     session.stacks[row.stack].offset.value)];
                sum = {sum.samples + row.samples, sum.weight + row.weight};
                ++reading.stored_rows;
            }
        });
        for (const auto& [key, sum] : sums) {
            reading.rows += fmt::format("{}={}/{};", key, sum.samples, sum.weight);
        }
        for (const Warning& warning : session.warnings) {
            reading.warnings += warning.code + ";";
        }
        reading.session = session;
        return reading;
    }

    /// "CREATOR>COMM*FOLDED" for each task.
    [[nodiscard]] std::string family() const {
        const Session session = read().session;
        std::string text;
        for (const Task& task : session.tasks) {
            text += fmt::format("{}>{}{} ", session.tasks[task.creator].comm, task.comm,
                                task.folded != 0 ? fmt::format("*{}", task.folded) : "");
        }
        return text;
    }

    [[nodiscard]] std::string window_seconds() const {
        std::vector<Nanoseconds> lengths;
        const Session session = read().session;
        for (const WindowSpan& window : session.recordings.back().windows) {
            if (window.length != 0) {
                lengths.push_back(window.length / second);
            }
        }
        return fmt::format("{}", fmt::join(lengths, " "));
    }

    void windows_become_minutes_and_hours_and_no_count_changes() {
        HandRecorder recorder(scratch_.path(), midnight + hour - 2 * minute);
        const TaskId task = recorder.start("db");
        for (unsigned window = 0; window < 21; ++window) {
            recorder.sample(task, recorder.image("[ext4]"), window % 2, 20 * second);
            recorder.pass(20 * second);
        }
        const RunningTotals before = read();
        recorder.compact_with({.coarsening = {.minutes_from = minute, .hours_from = 3 * minute}});
        const RunningTotals after = read();
        CPPUNIT_ASSERT_EQUAL(std::string("120 120 60 60 20 20 20"), window_seconds());
        CPPUNIT_ASSERT_EQUAL(std::string("db [ext4] 0=11/77;db [ext4] 1=10/70;"), after.rows);
        CPPUNIT_ASSERT_EQUAL(before.rows, after.rows);
        CPPUNIT_ASSERT_EQUAL(std::size_t{4 * 2 + 3}, after.stored_rows);
        CPPUNIT_ASSERT_EQUAL(std::size_t{1 + 2}, after.session.stacks.id_limit());
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{2 * 21}, after.session.counted(counter_group::lost));
        CPPUNIT_ASSERT_EQUAL(Nanoseconds{3 * 21},
                             after.session.recordings.at(0).charged.value_or(CpuTime{}).user);
        CPPUNIT_ASSERT_EQUAL(std::string(), after.warnings);
    }

    void a_young_session_is_left_alone() {
        HandRecorder recorder(scratch_.path(), midnight);
        recorder.pass();
        recorder.pass();
        CPPUNIT_ASSERT(!recorder.compact_with({.max_size = 1U << 20U, .max_age = hour}).generation);
    }

    void windows_are_not_merged_across_a_pause_or_a_step_of_the_clock() {
        HandRecorder recorder(scratch_.path(), midnight);
        for (int window = 1; window <= 9; ++window) {
            recorder.pass();
            recorder.pause(window == 2 ? second : 0);
            recorder.step_clock(window == 5 ? 20 * second : 0);
        }
        recorder.pause(hour);
        recorder.compact_with({});
        CPPUNIT_ASSERT_EQUAL(std::string("2 3 4"), window_seconds());
    }

    void a_merged_window_cannot_outlive_max_age() {
        HandRecorder recorder(scratch_.path(), midnight);
        for (int window = 0; window < 60; ++window) {
            recorder.pass();
        }
        recorder.pause(10 * second);
        recorder.compact_with({.max_age = 40 * second, .coarsening = {.minutes_from = second}});
        CPPUNIT_ASSERT_EQUAL(Nanoseconds{32}, read().session.recordings.at(0).sampling_time / second);
    }

    void what_cannot_be_dropped_does_not_push_history_out() {
        HandRecorder recorder(scratch_.path(), midnight);
        const TaskId runtime = recorder.start("node");
        TablesPage names{.code_streams{{1, 1001}}};
        for (std::uint64_t number = 0; number < 20'000; ++number) {
            names.generated_functions.push_back({1, {16 * number}, 16, content_hash(std::to_string(number))});
        }
        recorder.writer().write(names);
        for (int window = 0; window < 5; ++window) {
            recorder.sample(runtime, recorder.image("[ext4]"));
            recorder.pass();
        }
        CPPUNIT_ASSERT(recorder.compact_with({.max_size = 1U << 20U}).generation);
        CPPUNIT_ASSERT_EQUAL(std::string("node [ext4] 1=5/35;"), read().rows);
    }

    void a_step_of_the_clock_ages_nothing() {
        HandRecorder recorder(scratch_.path(), midnight);
        recorder.pass();
        recorder.step_clock(365 * day);
        recorder.pass();
        CPPUNIT_ASSERT(!recorder.compact_with({.max_age = hour}).generation);
        recorder.pause(2 * hour);
        CPPUNIT_ASSERT(recorder.compact_with({.max_age = hour}).generation);
    }

    void what_is_written_meanwhile_is_carried_over() {
        HandRecorder recorder(scratch_.path(), midnight);
        const TaskId idle = recorder.start("idle");
        recorder.pass();
        recorder.pause(hour);
        scratch_.write("samples/current/notes.txt", "mine");
        recorder.compact_with({.max_age = minute}, [&] {
            recorder.sample(recorder.start("child", idle), recorder.image("[new]"));
            recorder.pass();
        });
        recorder.sample(idle, recorder.image("[new]"));
        recorder.pass();
        recorder.finish();
        CPPUNIT_ASSERT_EQUAL(std::string("child [new] 1=1/7;idle [new] 1=1/7;"), read().rows);
        CPPUNIT_ASSERT_EQUAL(std::string(), read().warnings);
        CPPUNIT_ASSERT_EQUAL(std::string(">idle idle>child "), family());
        CPPUNIT_ASSERT(std::filesystem::exists(scratch_ / "samples/current/notes.txt"));
    }

    static void run_jobs(HandRecorder& recorder, TaskId make, int count) {
        for (int job = 0; job < count; ++job) {
            const TaskId shell = recorder.start("sh", make);
            const TaskId compiler = recorder.start("cc", shell);
            recorder.sample(compiler, recorder.image("[cc]"));
            recorder.end(compiler);
            recorder.end(shell);
            recorder.pass();
        }
        recorder.pause(11 * minute);
    }

    void brief_siblings_are_folded_with_their_children() {
        HandRecorder recorder(scratch_.path(), midnight);
        const TaskId make = recorder.start("make");
        run_jobs(recorder, make, 15);
        recorder.compact_with({});
        CPPUNIT_ASSERT_EQUAL(std::size_t{1 + 1 + 30}, read().session.tasks.id_limit());
        run_jobs(recorder, make, 2);
        recorder.compact_with({});
        CPPUNIT_ASSERT_EQUAL(std::string(">make make>sh*17 sh>cc*17 "), family());
        run_jobs(recorder, make, 3);
        recorder.compact_with({});
        CPPUNIT_ASSERT_EQUAL(std::string(">make make>sh*20 sh>cc*20 "), family());
        CPPUNIT_ASSERT_EQUAL(std::string("cc [cc] 1=20/140;"), read().rows);
        CPPUNIT_ASSERT_EQUAL(0U, read().session.tasks[TaskId{3}].pid);
    }

    void a_task_with_a_living_descendant_is_never_folded() {
        HandRecorder recorder(scratch_.path(), midnight);
        const TaskId make = recorder.start("make");
        const TaskId shell = recorder.start("sh", make);
        recorder.start("server", shell);
        recorder.end(shell);
        run_jobs(recorder, make, 16);
        recorder.compact_with({});
        CPPUNIT_ASSERT_EQUAL(std::string(">make make>sh sh>server make>sh*16 sh>cc*16 "), family());
    }

    void folded_threads_stay_in_their_process() {
        HandRecorder recorder(scratch_.path(), midnight);
        const TaskId server = recorder.start("server");
        for (int request = 0; request < 16; ++request) {
            recorder.end(recorder.start("worker", server, TaskKind::clone));
            recorder.pass();
        }
        recorder.pause(hour);
        recorder.compact_with({});
        const Task workers = read().session.tasks[TaskId{2}];
        CPPUNIT_ASSERT_EQUAL(
            std::string("16 1 1001 0"),
            fmt::format("{} {} {} {}", workers.folded, number_of(workers.process), workers.pid, workers.tid));
    }

    void pruning_keeps_dead_ancestors_and_counts_what_it_drops() {
        HandRecorder recorder(scratch_.path(), midnight);
        const TaskId login = recorder.start("login");
        const TaskId uncle = recorder.start("uncle", login);
        const TaskId late = recorder.start("late", login);
        recorder.sample(uncle, recorder.image("[old]"));
        recorder.end(uncle);
        recorder.end(login);
        for (int round = 0; round < 2; ++round) {
            recorder.pass();
            recorder.pause(hour);
            recorder.sample(late, recorder.image("[new]"));
            recorder.pass();
            const Compacted result = recorder.compact_with({.max_age = minute});
            CPPUNIT_ASSERT_EQUAL(std::uint64_t{1}, result.dropped.samples);
            CPPUNIT_ASSERT_EQUAL(std::uint64_t{round == 0 ? 1U : 0U}, result.dropped.tasks);
            CPPUNIT_ASSERT_EQUAL(std::size_t{1}, result.unused_images.size());
        }
        CPPUNIT_ASSERT_EQUAL(std::string(">login login>late "), family());
        CPPUNIT_ASSERT_EQUAL(std::string("late [new] 1=1/7;"), read().rows);
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{2}, read().session.pruned.samples);
    }

    void pruning_keeps_ancestors_that_an_earlier_recording_saw() {
        for (unsigned run = 0; run < 2; ++run) {
            HandRecorder earlier(scratch_.path(), midnight + run * minute);
            const TaskId script = earlier.start(run == 0 ? "script" : "other", {}, TaskKind::fork, 50 + run);
            earlier.start("server", run == 0 ? script : TaskId{},
                          run == 0 ? TaskKind::fork : TaskKind::existing, 77);
            earlier.sample(script, earlier.image("[old]"));
            earlier.end(script);
            earlier.pass();
        }
        HandRecorder recorder(scratch_.path(), midnight + day);
        recorder.sample(recorder.start("server", {}, TaskKind::existing, 77), recorder.image("[new]"));
        recorder.pass();
        recorder.compact_with({.max_age = hour});
        CPPUNIT_ASSERT_EQUAL(std::string(">script script>server "), family());
        CPPUNIT_ASSERT_EQUAL(std::size_t{2}, read().session.recordings.size());
        CPPUNIT_ASSERT_EQUAL(std::string(), read().warnings);
    }

    void a_size_bound_drops_the_oldest_images_but_not_a_saved_sessions() {
        constexpr std::size_t size = 100 << 10;
        {
            HandRecorder saved(scratch_.path(), midnight);
            saved.sample(saved.start("job"), saved.image("[0]", size));
        }
        std::filesystem::rename(scratch_ / "samples/current", scratch_ / "samples/saved");
        HandRecorder recorder(scratch_.path(), midnight);
        const TaskId task = recorder.start("job");
        for (int build = 0; build < 10; ++build) {
            recorder.sample(task, recorder.image(fmt::format("[{}]", build), size));
            recorder.pass();
        }
        // 70% of what the saved session leaves has room for five images of 104 KiB, and the session twice.
        const Compacted result = recorder.compact_with({.max_size = 1U << 20U});
        CPPUNIT_ASSERT(read().rows.starts_with("job [5] "));
        CPPUNIT_ASSERT(result.dropped.for_size);
        CPPUNIT_ASSERT_EQUAL(std::size_t{4}, result.unused_images.size());
        for (const std::string name : {"[1]", "[2]", "[3]", "[4]"}) {
            const std::string file = symbols_file_name(content_hash(name + std::string(size, 'x')));
            CPPUNIT_ASSERT_EQUAL_MESSAGE(name, std::ptrdiff_t{1},
                                         std::ranges::count(result.unused_images, file));
        }
    }

    void a_saved_sessions_images_follow_its_changes() {
        const Directory root = Directory::create(scratch_.path());
        ImagesOfOthers others;
        HandRecorder recorder(scratch_.path(), midnight);
        recorder.image("[0]", 10);
        std::filesystem::rename(scratch_ / "samples/current", scratch_ / "samples/saved");
        CPPUNIT_ASSERT_EQUAL(std::size_t{1}, others.find(root, {}).value().size());
        CPPUNIT_ASSERT_EQUAL(std::size_t{1}, others.find(root, {}).value().size());
        recorder.image("[1]", 10);
        CPPUNIT_ASSERT_EQUAL(std::size_t{2}, others.find(root, {}).value().size());
        std::filesystem::remove_all(scratch_ / "samples/saved");
        CPPUNIT_ASSERT(others.find(root, {}).value().empty());
    }

    void generated_code_keeps_the_name_that_it_had_at_the_time() {
        HandRecorder recorder(scratch_.path(), midnight);
        const TaskId task = recorder.start("node");
        const ImageId code{500};
        recorder.writer().write(TablesPage{
            .images{{.id = code, .kind = ImageKind::anonymous, .load_address{0x1000}, .code_stream = 1}},
            .code_streams{{1, 1001}},
            .generated_functions{{1, {0x1000}, 0x20, "first"},
                                 {1, {0x1000}, 0x20, "second", {}, 3 * second, 3 * second}}});
        for (int window = 0; window < 5; ++window) {
            recorder.sample(task, code, 0x40, millisecond);
            recorder.pass();
        }
        recorder.pause(hour);
        recorder.compact_with({});
        CPPUNIT_ASSERT_EQUAL(std::string("5"), window_seconds());
        CPPUNIT_ASSERT(read().rows.starts_with("node first "));
        test::assert_contains(read().rows, "=3/21;node second");
        test::assert_contains(read().rows, "=2/14;");
    }

    void a_late_sample_that_is_pruned_is_not_missed() {
        HandRecorder recorder(scratch_.path(), midnight);
        recorder.pass();
        const SampleBlock late{.window_start = second - 1, .window_length = 1, .rows{{.samples = 1}}};
        recorder.writer().write_samples("all.samples", {&late, 1});
        recorder.writer().write(Window{.start = second, .length = hour, .stored_samples = 1});
        recorder.pause(hour);
        recorder.compact_with({.max_age = minute});
        recorder.finish();
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{1}, read().session.pruned.samples);
        CPPUNIT_ASSERT_EQUAL(std::string(), read().warnings);
    }

    void damage_is_still_told_of_afterwards() {
        HandRecorder recorder(scratch_.path(), midnight);
        const TaskId task = recorder.start("db");
        for (int window = 0; window < 3; ++window) {
            recorder.sample(task, recorder.image("[ext4]"));
            recorder.pass();
            recorder.writer().append("all.samples", window == 0 ? std::string(100, '?') : "");
        }
        recorder.pause(hour);
        recorder.compact_with({});
        CPPUNIT_ASSERT_EQUAL(std::string("db [ext4] 1=3/21;"), read().rows);
        CPPUNIT_ASSERT_EQUAL(std::string("damaged;"), read().warnings);
    }

    void a_session_that_was_moved_meanwhile_is_not_replaced() {
        HandRecorder recorder(scratch_.path(), midnight);
        recorder.pass();
        recorder.pause(hour);
        const auto move = [this] {
            std::filesystem::rename(scratch_ / "samples/current", scratch_ / "samples/saved");
            scratch_.write("samples/current/mine", "");
        };
        test::assert_contains(test::error_from([&] { recorder.compact_with({.max_age = minute}, move); }),
                              "was moved");
        CPPUNIT_ASSERT(std::filesystem::exists(scratch_ / "samples/current/mine"));
        CPPUNIT_ASSERT(std::filesystem::exists(scratch_ / "samples/saved/windows.000001"));
    }

    void a_swap_that_was_cut_off_between_two_renames_is_undone() {
        scratch_.write("samples/.replaced/old", "");
        scratch_.write("samples/.generation/new", "");
        const Directory sessions = Directory::open(scratch_ / "samples");
        recover_generations(sessions);
        CPPUNIT_ASSERT_EQUAL(std::size_t{1}, sessions.list().size());
        CPPUNIT_ASSERT(std::filesystem::exists(scratch_ / "samples/current/old"));
    }
};
REGISTER_SUITE(CompactionTest);

}  // namespace
}  // namespace op
