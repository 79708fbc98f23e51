#include "daemon/pipeline/family_filter.h"
#include "daemon/recorder/family_meter.h"
#include "tests/unit/support.h"

#include <algorithm>

namespace op {
namespace {

class FamilyFilterTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(FamilyFilterTest);
    CPPUNIT_TEST(a_change_that_arrives_before_its_process_is_born_waits_for_that);
    CPPUNIT_TEST(a_pid_belongs_to_whoever_had_it_at_the_time);
    CPPUNIT_TEST(what_was_settled_is_never_let_in_later);
    CPPUNIT_TEST_SUITE_END();

    using Times = std::vector<Nanoseconds>;

    FamilyFilter filter_{[](std::uint32_t pid) { return pid == 1; }};

    static Change birth(Nanoseconds time, std::uint32_t creator, std::uint32_t pid) {
        return {time, TaskCreated{{creator, creator}, {pid, pid}}};
    }
    static Change exec(Nanoseconds time, std::uint32_t pid) { return {time, ExecBegan{pid}}; }

    Times admitted(std::vector<Change> changes) {
        filter_.filter(changes);
        Times times;
        std::ranges::transform(changes, std::back_inserter(times), &Change::time);
        return times;
    }

    void a_change_that_arrives_before_its_process_is_born_waits_for_that() {
        CPPUNIT_ASSERT(
            (admitted({exec(30, 3), birth(20, 2, 3), exec(35, 9), {40, RecordsLost{}}}) == Times{40}));
        CPPUNIT_ASSERT((admitted({birth(10, 1, 2)}) == Times{10, 20, 30}));
    }

    void a_pid_belongs_to_whoever_had_it_at_the_time() {
        CPPUNIT_ASSERT((admitted({exec(5, 2), birth(10, 1, 2), exec(15, 2), birth(20, 9, 2), exec(25, 2),
                                  birth(30, 1, 2), exec(35, 2)}) == Times{10, 15, 20, 30, 35}));
        CPPUNIT_ASSERT((admitted({exec(16, 2), exec(26, 2)}) == Times{16}));
    }

    void what_was_settled_is_never_let_in_later() {
        CPPUNIT_ASSERT(admitted({exec(20, 2), exec(21, 2)}).empty());
        filter_.settle(20);
        CPPUNIT_ASSERT((admitted({birth(10, 1, 2)}) == Times{10, 21}));
    }
};
REGISTER_SUITE(FamilyFilterTest);

class FamilyMeterTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(FamilyMeterTest);
    CPPUNIT_TEST(a_reaped_child_counts_once_and_an_orphan_as_last_seen);
    CPPUNIT_TEST(the_drivers_total_is_split_as_in_proc_and_no_part_steps_back);
    CPPUNIT_TEST(a_stranger_with_a_reused_pid_does_not_count);
    CPPUNIT_TEST(a_process_that_did_not_answer_counts_once);
    CPPUNIT_TEST_SUITE_END();

    using Ticks = std::pair<std::uint64_t, std::uint64_t>;

    std::map<std::uint32_t, TaskStat> proc_;
    std::uint32_t hung_ = 0;
    FamilyMeter meter_{
        [this](std::uint32_t pid) { return proc_.contains(pid) ? std::optional(proc_[pid]) : std::nullopt; },
        [this](std::uint32_t pid) { return pid == hung_; }};

    Ticks read(const std::vector<std::uint32_t>& pids, std::uint64_t run_ticks = 0) {
        const CpuTime time = meter_.read(pids, run_ticks * clock_tick());
        return {time.user / clock_tick(), time.system / clock_tick()};
    }

    void a_reaped_child_counts_once_and_an_orphan_as_last_seen() {
        proc_[10] = {.parent_pid = 9, .user_ticks = 500};
        CPPUNIT_ASSERT(read({10}) == Ticks(0, 0));
        proc_[11] = {.parent_pid = 10, .user_ticks = 30};
        proc_[12] = {.parent_pid = 11, .user_ticks = 4};
        proc_[13] = {.parent_pid = 1, .user_ticks = 100};
        CPPUNIT_ASSERT(read({10, 11, 12, 13}) == Ticks(134, 0));
        proc_ = {{10, {.parent_pid = 9, .user_ticks = 540}}};
        CPPUNIT_ASSERT(read({10}) == Ticks(140, 0));
        proc_.clear();
        meter_.note_reaped(10, {.user = 541 * clock_tick()});
        CPPUNIT_ASSERT(read({}) == Ticks(141, 0));
    }

    void the_drivers_total_is_split_as_in_proc_and_no_part_steps_back() {
        proc_[10] = {};
        CPPUNIT_ASSERT(read({10}, 7) == Ticks(0, 0));
        proc_[10] = {.user_ticks = 3, .system_ticks = 1};
        CPPUNIT_ASSERT(read({10}, 107) == Ticks(75, 25));
        proc_[10] = {.user_ticks = 3, .system_ticks = 90};
        CPPUNIT_ASSERT(read({10}, 117) == Ticks(75, 35));
    }

    void a_process_that_did_not_answer_counts_once() {
        CPPUNIT_ASSERT(read({}) == Ticks(0, 0));
        proc_[10] = {.user_ticks = 5};
        CPPUNIT_ASSERT(read({10}) == Ticks(5, 0));
        proc_.clear();
        hung_ = 10;
        CPPUNIT_ASSERT(read({10}) == Ticks(5, 0));
        proc_[10] = {.user_ticks = 7};
        CPPUNIT_ASSERT(read({10}) == Ticks(7, 0));
    }

    void a_stranger_with_a_reused_pid_does_not_count() {
        CPPUNIT_ASSERT(read({}) == Ticks(0, 0));
        proc_[10] = {.start_ticks = 1, .user_ticks = 5};
        CPPUNIT_ASSERT(read({10}) == Ticks(5, 0));
        proc_[10] = {.start_ticks = 2, .user_ticks = 90};
        CPPUNIT_ASSERT(read({10}) == Ticks(5, 0));
        CPPUNIT_ASSERT(read({}) == Ticks(5, 0));
    }
};
REGISTER_SUITE(FamilyMeterTest);

}  // namespace
}  // namespace op
