#include "pp/waits/critical_path.h"

#include "tests/unit/property.h"
#include "tests/unit/support.h"

#include <fmt/format.h>

namespace op {
namespace {

/// A command, task 1, that runs from 0 to 100, with the threads 2 and 3.
struct PathSketch {
    Profile profile;

    PathSketch() {
        Session& session = profile.session;
        StoredRecording recording(Recording{.scope = Scope::command, .events{{.is_wait = true}}});
        recording.add(Window{.length = 200, .sampling_time = 200});
        session.recordings.push_back(recording);
        for (const std::uint32_t number : {1U, 2U, 3U}) {
            Task task{{.id = TaskId{number},
                       .creator = TaskId{number == 1 ? 0U : 1U},
                       .process = TaskId{1},
                       .kind = number == 1 ? TaskKind::existing : TaskKind::clone,
                       .time = number == 1 ? 0U : 10U}};
            task.exit = TaskExit{.time = number == 1 ? 100U : 95U};
            session.tasks.add(task);
            session.contexts.add({.task = task.id});
        }
        profile.chosen_tasks.assign(4, true);
        TaskTimes times;
        times[TaskState::running] = 100;
        profile.waits.task_times.assign(4, times);
    }

    /// A `waker` of 0 is a timer.
    void wait(std::uint32_t task, Nanoseconds start, Nanoseconds end, std::uint32_t waker,
              bool is_exact = true) {
        const CauseId cause = profile.session.causes.add(
            {.waker = waker != 0 ? WakerKind::task : WakerKind::timer, .context = ContextId{waker}});
        profile.waits.spans.push_back(
            {.task = TaskId{task}, .start = start, .end = end, .cause = cause, .is_exact = is_exact});
    }

    [[nodiscard]] std::string path() const {
        std::string text;
        for (const PathStep& step : find_critical_path(profile).steps) {
            text +=
                fmt::format("{} {} {}-{}; ", number_of(step.task), name_of(step.state), step.start, step.end);
        }
        return text;
    }
};

class CriticalPathTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(CriticalPathTest);
    CPPUNIT_TEST(it_goes_through_wakers_and_creators);
    CPPUNIT_TEST(a_waker_that_an_estimate_finds_asleep_is_not_called_running);
    CPPUNIT_TEST(an_estimate_keeps_its_length_between_exact_waits);
    CPPUNIT_TEST(a_displaced_estimate_does_not_lead_into_its_wakers_sleep);
    CPPUNIT_TEST(a_wakers_estimated_sleep_is_not_called_running);
    CPPUNIT_TEST(it_has_no_gap_whatever_the_waits);
    CPPUNIT_TEST_SUITE_END();

    void it_goes_through_wakers_and_creators() {
        PathSketch sketch;
        sketch.wait(1, 12, 90, 2);
        sketch.wait(2, 20, 70, 0);
        sketch.wait(3, 15, 80, 0);
        CPPUNIT_ASSERT_EQUAL(
            std::string(
                "1 running 0-10; 2 running 10-20; 2 blocked 20-70; 2 running 70-90; 1 running 90-100; "),
            sketch.path());
    }

    void a_waker_that_an_estimate_finds_asleep_is_not_called_running() {
        PathSketch sketch;
        sketch.wait(1, 80, 88, 2, false);
        sketch.wait(2, 10, 89, 0);
        CPPUNIT_ASSERT_EQUAL(std::string("1 running 0-10; 2 blocked 10-88; 1 running 88-100; "),
                             sketch.path());
    }

    void an_estimate_keeps_its_length_between_exact_waits() {
        PathSketch sketch;
        sketch.wait(1, 40, 50, 0);
        sketch.wait(1, 55, 70, 0);
        sketch.wait(1, 55, 75, 0, false);
        CPPUNIT_ASSERT_EQUAL(std::string("1 running 0-30; 1 blocked 30-40; 1 blocked 40-50; 1 blocked 50-55; "
                                         "1 blocked 55-70; 1 blocked 70-75; 1 running 75-100; "),
                             sketch.path());
    }

    void a_displaced_estimate_does_not_lead_into_its_wakers_sleep() {
        PathSketch sketch;
        sketch.wait(1, 40, 90, 3);
        sketch.wait(1, 85, 90, 2, false);
        sketch.wait(2, 12, 80, 0);
        sketch.wait(3, 12, 38, 1);
        CPPUNIT_ASSERT(sketch.path().find("2 blocked") == std::string::npos);
    }

    void a_wakers_estimated_sleep_is_not_called_running() {
        PathSketch sketch;
        sketch.wait(1, 12, 90, 2);
        sketch.wait(2, 80, 92, 0, false);
        CPPUNIT_ASSERT_EQUAL(
            std::string("1 running 0-10; 2 running 10-80; 2 blocked 80-90; 1 running 90-100; "),
            sketch.path());
    }

    void it_has_no_gap_whatever_the_waits() {
        test::assert_property([] {
            PathSketch sketch;
            for (int count = *rc::gen::inRange(0, 30); count > 0; --count) {
                const auto start = *rc::gen::resize(100, rc::gen::inRange<Nanoseconds>(0, 100));
                sketch.wait(*rc::gen::element(1U, 2U, 3U), start,
                            start + *rc::gen::inRange<Nanoseconds>(0, 40), *rc::gen::element(0U, 1U, 2U, 3U),
                            *rc::gen::arbitrary<bool>());
            }
            Nanoseconds reached = 0;
            for (const PathStep& step : find_critical_path(sketch.profile).steps) {
                RC_ASSERT(step.start == reached && step.start < step.end);
                reached = step.end;
            }
            RC_ASSERT(reached == Nanoseconds{100});
        });
    }
};

REGISTER_SUITE(CriticalPathTest);

}  // namespace
}  // namespace op
