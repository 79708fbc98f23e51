#include "daemon/recorder/recorder.h"

#include "daemon/records/stack_store.h"
#include "libop/session/accounts.h"
#include "tests/unit/support.h"

#include <poll.h>
#include <sys/auxv.h>

#include <atomic>

namespace op {
namespace {

/// What the next pass over the rings will find.
struct PendingRecords {
    std::atomic<std::uint64_t> samples = 0;
    std::atomic<std::uint64_t> lost = 0;
    std::atomic<bool> is_sampling = false;
};

/// Its samples are of this process, in the vdso, which is small to keep.
class SelfSampler : public Sampler {
public:
    explicit SelfSampler(PendingRecords& pending) : pending_(&pending) {}

    void read(RecordBatch& batch) override {
        const auto pid = static_cast<std::uint32_t>(getpid());
        batch.samples.resize(batch.samples.size() + pending_->samples.exchange(0),
                             {.time = record_clock_now() - 10 * millisecond,
                              .address = {getauxval(AT_SYSINFO_EHDR)},
                              .weight = 1,
                              .task = {pid, pid}});
        batch.counters.add(Counter::lost_ring_full, pending_->lost.exchange(0));
    }
    void audit(RecordBatch& /*batch*/) override {}
    void set_sampling(bool on) override { pending_->is_sampling = on; }
    [[nodiscard]] std::vector<EventTotal> totals() const override { return {{}}; }
    [[nodiscard]] StackStore& stack_store() override { return stacks_; }

private:
    PendingRecords* pending_;
    StackStore stacks_{0};
};

class RecorderTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(RecorderTest);
    CPPUNIT_TEST(a_dump_stores_the_samples_the_losses_and_the_images);
    CPPUNIT_TEST(work_alone_stores_a_window);
    CPPUNIT_TEST(a_stop_stores_what_is_still_in_the_rings);
    CPPUNIT_TEST(a_new_recording_counts_from_nothing);
    CPPUNIT_TEST(a_removed_session_is_noticed);
    CPPUNIT_TEST_SUITE_END();

public:
    void setUp() override {
        const auto open = [this](const CaptureOptions&, const Target&, const Waker&) {
            return Driver{.info = {.name = "perf",
                                   .task_source = "bpf",
                                   .events = {{.name = "cpu-clock", .unit = "ns"}}},
                          .sampler = std::make_unique<SelfSampler>(pending_)};
        };
        const auto own_pids = [] { return std::vector{static_cast<std::uint32_t>(getpid())}; };
        session_dir_.emplace(scratch_ / "session");
        recorder_.emplace(RecorderOptions{},
                          Target{.scope = Scope::command, .list_tasks = own_pids, .pids = own_pids()},
                          &*session_dir_, open);
        recorder_->begin_recording();
        recorder_->open_session();
        recorder_->set_sampling(true);
    }

    void tearDown() override { recorder_.reset(); }

private:
    test::ScratchFolder scratch_;
    PendingRecords pending_;
    std::optional<SessionDir> session_dir_;
    std::optional<Recorder> recorder_;

    static Accounts accounts(const RecordingTotals& totals) { return accounts_of({&totals.recording, 1}); }
    [[nodiscard]] std::uint64_t stored() const { return accounts(*recorder_->totals()).stored; }

    void a_dump_stores_the_samples_the_losses_and_the_images() {
        pending_.samples = 7;
        pending_.lost = 2;
        recorder_->dump();
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{7}, stored());
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{9}, accounts(*recorder_->totals()).taken());
        CPPUNIT_ASSERT_EQUAL(std::size_t{1}, Directory::open(scratch_ / "session/images").list().size());
    }

    void work_alone_stores_a_window() {
        pending_.samples = 3;
        while (stored() == 0) {
            pollfd ready{recorder_->ready_fd(), POLLIN};
            poll(&ready, 1, recorder_->poll_timeout());
            recorder_->work();
        }
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{3}, stored());
    }

    void a_stop_stores_what_is_still_in_the_rings() {
        CPPUNIT_ASSERT(pending_.is_sampling);
        pending_.samples = 5;
        recorder_->set_sampling(false);
        CPPUNIT_ASSERT(!pending_.is_sampling);
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{5}, stored());
    }

    void a_new_recording_counts_from_nothing() {
        pending_.samples = 4;
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{4}, accounts(recorder_->end_recording()).stored);
        CPPUNIT_ASSERT(!recorder_->has_session());
        recorder_->begin_recording();
        recorder_->open_session();
        pending_.samples = 1;
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{1}, accounts(recorder_->end_recording()).stored);
    }

    void a_removed_session_is_noticed() {
        CPPUNIT_ASSERT(recorder_->has_session());
        session_dir_->discard_current();
        CPPUNIT_ASSERT(!recorder_->has_session());
    }
};
REGISTER_SUITE(RecorderTest);

}  // namespace
}  // namespace op
