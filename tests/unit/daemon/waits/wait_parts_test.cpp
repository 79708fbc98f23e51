#include "daemon/pipeline/wait_frames.h"
#include "daemon/retain/span_coarsening.h"
#include "daemon/waits/busy_logs.h"
#include "daemon/waits/wait_reason.h"
#include "libop/base/quantity.h"
#include "tests/unit/support.h"

#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

namespace op {
namespace {

class WaitPartsTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(WaitPartsTest);
    CPPUNIT_TEST(an_interrupts_wake_is_not_the_interrupted_tasks);
    CPPUNIT_TEST(reasons_come_from_the_call_its_file_and_the_tasks_state);
    CPPUNIT_TEST(samples_get_the_number_of_busy_cpus_at_their_moment);
    CPPUNIT_TEST(coarse_spans_are_few_and_keep_each_tasks_total);
    CPPUNIT_TEST_SUITE_END();

    /// `names` is the kernel stack, innermost first.
    static WakerKind waker_of(const std::vector<std::string>& names,
                              const Wakeup& wakeup = {.is_followed = true}) {
        KernelUnit kernel;
        std::vector<std::uint64_t> frames;
        for (const std::string& name : names) {
            frames.push_back(16 * kernel.symbols.size() + 16);
            kernel.symbols.push_back({ElfAddress{frames.back() - 16}, 16, name});
        }
        return waker_kind(wakeup, frames, KernelRoles(kernel));
    }

    void an_interrupts_wake_is_not_the_interrupted_tasks() {
        const std::string wake = "try_to_wake_up";
        CPPUNIT_ASSERT(waker_of({wake, "futex_wake"}) == WakerKind::task);
        CPPUNIT_ASSERT(waker_of({wake, "futex_wake"}, {}) == WakerKind::outsider);
        CPPUNIT_ASSERT(waker_of({wake, "__hrtimer_run_queues.isra.0", "asm_sysvec_apic_timer_interrupt"}) ==
                       WakerKind::timer);
        CPPUNIT_ASSERT(waker_of({wake, "asm_common_interrupt", "futex_wake"}) == WakerKind::device);
        CPPUNIT_ASSERT(waker_of({wake, "net_rx_action", "handle_softirqs", "tcp_sendmsg"}) ==
                       WakerKind::network);
        CPPUNIT_ASSERT(waker_of({wake, "process_backlog", "net_rx_action", "handle_softirqs"}) ==
                       WakerKind::task);
        CPPUNIT_ASSERT(waker_of({wake, "process_backlog", "net_rx_action", "handle_softirqs",
                                 "common_interrupt"}) == WakerKind::network);
        CPPUNIT_ASSERT(waker_of({"hidden"}) == WakerKind::unknown);
    }

    void reasons_come_from_the_call_its_file_and_the_tasks_state() {
        const auto reason = [](int call, std::uint16_t mode, std::uint32_t flags) {
            return name_of(wait_reason_of(
                {.flags = flags, .system_call = call, .file_mode = mode, .user_abi = OPKIN_ABI_64}));
        };
        CPPUNIT_ASSERT(reason(__NR_read, S_IFSOCK, 0) == "network" &&
                       reason(__NR_read, S_IFCHR, 0) == "other");
        CPPUNIT_ASSERT(reason(__NR_fdatasync, S_IFREG, 0) == "disk");
        CPPUNIT_ASSERT(reason(__NR_openat, S_IFIFO, OPKIN_WAIT_FOR_IO) == "disk");
        CPPUNIT_ASSERT(reason(OPKIN_NO_SYSTEM_CALL, 0, OPKIN_WAIT_FOR_IO) == "page-fault");
        CPPUNIT_ASSERT(reason(OPKIN_NO_SYSTEM_CALL, 0, OPKIN_WAIT_STOPPED) == "other");
    }

    void samples_get_the_number_of_busy_cpus_at_their_moment() {
        // CPU 0 never switches, CPU 1 is busy until 200 and again from 400, and CPU 2 runs other tasks.
        std::vector<opkin_cpu_log> logs(3);
        logs[1].count = 2;
        logs[1].times[0] = 200;
        logs[1].times[1] = 401;
        std::vector<Sample> samples{{.time = 500}, {.time = 100}, {.time = 300}};
        count_running_tasks(logs, samples);
        CPPUNIT_ASSERT(samples[0].running_tasks == 2 && samples[1].running_tasks == 2 &&
                       samples[2].running_tasks == 1);
    }

    void coarse_spans_are_few_and_keep_each_tasks_total() {
        SampleBlock block{.window_length = minute, .kind = BlockKind::spans};
        for (Nanoseconds end = 10 * millisecond; end <= minute; end += 10 * millisecond) {
            block.rows.push_back(
                {.context = ContextId{1}, .offset{end}, .samples = 1, .weight = 5 * millisecond});
        }
        for (Nanoseconds end = second; end <= minute; end += second) {
            block.rows.push_back({.context = ContextId{2}, .offset{end}, .samples = 1, .weight = second});
        }
        coarsen_spans(block);
        CPPUNIT_ASSERT_EQUAL(std::size_t{31}, block.rows.size());
        CPPUNIT_ASSERT(std::all_of(block.rows.begin(), block.rows.end() - 1, [](const SampleRow& row) {
            return row.weight == second && row.samples == 0;
        }));
        CPPUNIT_ASSERT(block.rows.back() ==
                       (SampleRow{.context = ContextId{2}, .offset{minute}, .samples = 1, .weight = minute}));
    }
};

REGISTER_SUITE(WaitPartsTest);

}  // namespace
}  // namespace op
