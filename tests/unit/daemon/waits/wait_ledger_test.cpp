#include "daemon/pipeline/wait_ledger.h"

#include "tests/unit/support.h"

namespace op {
namespace {

class WaitLedgerTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(WaitLedgerTest);
    CPPUNIT_TEST(a_wait_over_three_windows_is_counted_once_and_keeps_its_waker);
    CPPUNIT_TEST(a_wait_whose_stack_was_forgotten_is_credited_after_the_next_copy);
    CPPUNIT_TEST(a_sampled_wait_has_the_weight_that_it_stands_for);
    CPPUNIT_TEST(the_waker_of_an_earlier_wait_is_not_used);
    CPPUNIT_TEST(totals_count_only_their_growth_until_their_origin_changes);
    CPPUNIT_TEST_SUITE_END();

    static constexpr std::uint16_t blocked = 1;
    static constexpr std::uint16_t runnable = 2;

    SampleCounts counts_;
    Counters counters_;
    WaitLedger ledger_{{millisecond, blocked, runnable}, counts_, counters_};
    LiveTask task_;

    /// Times are in milliseconds.
    void report(Nanoseconds began, Nanoseconds woken, Nanoseconds now, bool is_open, bool has_stacks) {
        Wait wait{began * millisecond, woken * millisecond, {}, WaitReason::lock, is_open, has_stacks};
        wait.weights[TaskState::blocked] = (woken - began) * millisecond;
        wait.weights[TaskState::runnable] = (now - woken) * millisecond;
        const WaitSite site{.key{.image = ImageId{1}}, .reason = WaitReason::lock};
        ledger_.add_wait(task_, ContextId{1}, wait, now * millisecond,
                         has_stacks ? std::optional(site) : std::nullopt);
    }

    /// Ends the window. Gives the milliseconds in each kind of row, by event.
    using Sums = std::map<std::pair<BlockKind, std::uint32_t>, Nanoseconds>;
    Sums window() {
        Sums sums;
        for (const SampleBlock& block : counts_.take_blocks({})) {
            for (const SampleRow& row :
                 block.kind != BlockKind::spans ? block.rows : std::vector<SampleRow>{}) {
                sums[{block.kind, block.event}] += row.weight / millisecond;
            }
        }
        return sums;
    }

    void a_wait_over_three_windows_is_counted_once_and_keeps_its_waker() {
        report(400, 1000, 1000, true, true);
        CPPUNIT_ASSERT(window() == (Sums{{{BlockKind::samples, blocked}, 600}}));
        report(400, 2000, 2000, true, false);
        CPPUNIT_ASSERT(window() == (Sums{{{BlockKind::samples, blocked}, 1000}}));
        ledger_.add_wakeup(task_, 400 * millisecond, {.waker = WakerKind::timer});
        report(400, 2300, 2305, false, true);
        CPPUNIT_ASSERT(window() == (Sums{{{BlockKind::samples, blocked}, 300},
                                         {{BlockKind::samples, runnable}, 5},
                                         {{BlockKind::late_wakes, blocked}, 1600}}));
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{1905}, counters_[Counter::wait_stacks_whole]);
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{0}, counters_[Counter::stacks_whole]);
        const std::vector<WaitCause> causes = ledger_.take_causes();
        CPPUNIT_ASSERT(causes.at(0).waker == WakerKind::none && causes.at(1).waker == WakerKind::timer);
    }

    void a_wait_whose_stack_was_forgotten_is_credited_after_the_next_copy() {
        report(400, 1000, 1000, true, true);
        window();
        ledger_.forget_ids();
        CPPUNIT_ASSERT(ledger_.take_need_for_stacks());
        report(400, 2000, 2000, true, false);
        CPPUNIT_ASSERT(window().empty());
        CPPUNIT_ASSERT(ledger_.take_need_for_stacks());
        report(400, 3000, 3000, true, true);
        CPPUNIT_ASSERT(window() == (Sums{{{BlockKind::samples, blocked}, 2000}}));
        CPPUNIT_ASSERT(!ledger_.take_need_for_stacks());
    }

    void a_sampled_wait_has_the_weight_that_it_stands_for() {
        Wait wait{second, second + 50 * microsecond};
        wait.weights[TaskState::blocked] = 8 * millisecond;
        ledger_.add_wait(task_, ContextId{1}, wait, second + 60 * microsecond, WaitSite{});
        CPPUNIT_ASSERT(window() == (Sums{{{BlockKind::samples, blocked}, 8}}));
    }

    void the_waker_of_an_earlier_wait_is_not_used() {
        ledger_.add_wakeup(task_, 100 * millisecond, {.waker = WakerKind::timer});
        report(200, 300, 300, false, true);
        CPPUNIT_ASSERT(ledger_.take_causes().at(0).waker == WakerKind::unknown);
    }

    void totals_count_only_their_growth_until_their_origin_changes() {
        for (const auto& [origin, total] : {std::pair(1U, 30U), {1U, 50U}, {1U, 45U}, {9U, 7U}}) {
            TimesSoFar times{.origin = origin};
            times.measured[TaskState::running] = total;
            ledger_.add_times(task_, ContextId{1}, times);
        }
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{57}, counters_[Counter::running_time]);
    }
};

REGISTER_SUITE(WaitLedgerTest);

}  // namespace
}  // namespace op
