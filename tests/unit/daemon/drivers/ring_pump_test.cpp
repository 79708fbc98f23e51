#include "daemon/drivers/ring_pump.h"

#include "daemon/records/stack_store.h"
#include "libop/base/error.h"
#include "tests/unit/support.h"

#include <fcntl.h>
#include <poll.h>

#include <array>
#include <atomic>

namespace op {
namespace {

using Times = std::vector<Nanoseconds>;

/// A pipe of timestamps, which stands for one of the kernel's rings.
class PipeRing {
public:
    PipeRing() {
        std::array<int, 2> ends{};
        CPPUNIT_ASSERT_EQUAL(0, pipe2(ends.data(), O_NONBLOCK));
        read_end_.reset(ends[0]);
        write_end_.reset(ends[1]);
    }

    [[nodiscard]] int fd() const { return read_end_.get(); }

    /// In one write, so that one pass of the pump reads them all.
    void put(const Times& times) const {
        const std::size_t size = times.size() * sizeof(Nanoseconds);
        CPPUNIT_ASSERT_EQUAL(static_cast<ssize_t>(size), write(write_end_.get(), times.data(), size));
    }

    [[nodiscard]] Times drain() const {
        Times times(4096);
        const ssize_t size = read(fd(), times.data(), times.size() * sizeof(Nanoseconds));
        times.resize(size > 0 ? static_cast<std::size_t>(size) / sizeof(Nanoseconds) : 0);
        return times;
    }

private:
    UniqueFd read_end_;
    UniqueFd write_end_;
};

/// What the test shares with the sources, which the pump owns.
struct FakeKernel {
    PipeRing samples;
    PipeRing changes;
    std::atomic<std::size_t> burst = 0;  ///< So many more task records, which no pipe would hold.
    std::atomic<std::uint64_t> unreported_losses = 0;
    std::atomic<bool> is_sampling = false;
    std::atomic<bool> is_broken = false;
    std::string reads;  ///< An S or a C for each read of a source. Look only when the pump has gone.
};

class FakeSampler : public Sampler {
public:
    explicit FakeSampler(FakeKernel& kernel) : kernel_(&kernel) {}

    void read(RecordBatch& batch) override {
        kernel_->reads += 'S';
        for (const Nanoseconds time : kernel_->samples.drain()) {
            batch.samples.push_back({.time = time});
            ++count_;
        }
        if (kernel_->is_broken) {
            throw Error("the ring is broken");
        }
    }
    void audit(RecordBatch& batch) override {
        batch.counters.add(Counter::lost_by_kernel, kernel_->unreported_losses.exchange(0));
    }
    void set_sampling(bool on) override { kernel_->is_sampling = on; }
    [[nodiscard]] std::vector<EventTotal> totals() const override { return {{.count = count_}}; }
    [[nodiscard]] StackStore& stack_store() override { return stacks_; }

private:
    FakeKernel* kernel_;
    std::uint64_t count_ = 0;
    StackStore stacks_{0};
};

class FakeChanges : public RecordSource {
public:
    explicit FakeChanges(FakeKernel& kernel) : kernel_(&kernel) {}

    void read(RecordBatch& batch) override {
        kernel_->reads += 'C';
        batch.changes.resize(batch.changes.size() + kernel_->burst.exchange(0), {0, TaskExited{}});
        for (const Nanoseconds time : kernel_->changes.drain()) {
            batch.changes.push_back({time, TaskExited{}});
        }
    }
    void audit(RecordBatch& /*batch*/) override {}

private:
    FakeKernel* kernel_;
};

RingPump pump_of(FakeKernel& kernel, std::uint32_t backlog_samples = 0) {
    const auto open = [&kernel](const CaptureOptions&, const Target&, const Waker& waker) {
        waker.watch(kernel.samples.fd());
        waker.watch(kernel.changes.fd());
        Driver driver{.sampler = std::make_unique<FakeSampler>(kernel)};
        driver.change_sources.push_back(std::make_unique<FakeChanges>(kernel));
        return driver;
    };
    return {{.backlog_samples = backlog_samples}, {}, open};
}

template <class Record>
Times times_of(const std::vector<Record>& records) {
    Times times;
    std::ranges::transform(records, std::back_inserter(times), &Record::time);
    return times;
}

RecordBatch taken_from(RingPump& pump) {
    RecordBatch batch;
    pump.take(batch);
    return batch;
}

/// After a pass of the pump's own thread.
RecordBatch awaited_from(RingPump& pump) {
    pollfd ready{pump.ready_fd(), POLLIN};
    CPPUNIT_ASSERT_EQUAL_MESSAGE("the pump hangs", 1, poll(&ready, 1, 120'000));
    return taken_from(pump);
}

class RingPumpTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(RingPumpTest);
    CPPUNIT_TEST(its_thread_delivers_each_record_once_and_in_order);
    CPPUNIT_TEST(each_pass_reads_samples_before_the_records_that_explain_them);
    CPPUNIT_TEST(a_full_backlog_sheds_the_newest_samples_and_no_task_record);
    CPPUNIT_TEST(a_loss_of_task_records_is_counted_and_marked);
    CPPUNIT_TEST(an_audit_flushes_the_rings_and_the_kernels_counts);
    CPPUNIT_TEST(samples_from_before_a_stop_are_still_delivered);
    CPPUNIT_TEST(an_error_on_its_thread_reaches_the_caller);
    CPPUNIT_TEST_SUITE_END();

    void its_thread_delivers_each_record_once_and_in_order() {
        FakeKernel kernel;
        RingPump pump = pump_of(kernel);
        Times sent;
        for (Nanoseconds time = 1; time <= 300; ++time) {
            kernel.samples.put({time});
            kernel.changes.put({time});
            sent.push_back(time);
        }
        Times samples;
        Times changes;
        while (samples.size() < sent.size() || changes.size() < sent.size()) {
            const RecordBatch batch = awaited_from(pump);
            std::ranges::copy(times_of(batch.samples), std::back_inserter(samples));
            std::ranges::copy(times_of(batch.changes), std::back_inserter(changes));
            CPPUNIT_ASSERT(batch.counters.named().empty());
        }
        CPPUNIT_ASSERT(samples == sent);
        CPPUNIT_ASSERT(changes == sent);
    }

    void each_pass_reads_samples_before_the_records_that_explain_them() {
        FakeKernel kernel;
        {
            RingPump pump = pump_of(kernel);
            awaited_from(pump);
            pump.audit();
        }
        CPPUNIT_ASSERT_GREATEREQUAL(std::size_t{4}, kernel.reads.size());
        for (std::size_t pass = 0; pass < kernel.reads.size(); pass += 2) {
            CPPUNIT_ASSERT_EQUAL(std::string("SC"), kernel.reads.substr(pass, 2));
        }
    }

    void a_full_backlog_sheds_the_newest_samples_and_no_task_record() {
        FakeKernel kernel;
        RingPump pump = pump_of(kernel, 4);
        for (const Times& times : {Times{1, 2, 3}, Times{4, 5, 6}, Times{7, 8}}) {
            kernel.samples.put(times);
            kernel.changes.put(times);
            pump.audit();
        }
        const RecordBatch full = taken_from(pump);
        CPPUNIT_ASSERT(times_of(full.samples) == (Times{1, 2, 3, 4}));
        CPPUNIT_ASSERT(times_of(full.changes) == (Times{1, 2, 3, 4, 5, 6, 7, 8}));
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{4}, full.counters[Counter::lost_backlog]);
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{0}, full.counters[Counter::lost_task_records]);

        kernel.samples.put({9});
        pump.audit();
        const RecordBatch next = taken_from(pump);
        CPPUNIT_ASSERT(times_of(next.samples) == Times{9});
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{0}, next.counters[Counter::lost_backlog]);
    }

    void a_loss_of_task_records_is_counted_and_marked() {
        constexpr std::size_t limit = 262'144;
        FakeKernel kernel;
        RingPump pump = pump_of(kernel);
        kernel.burst = limit - 2;
        pump.audit();
        const Nanoseconds before = record_clock_now();
        kernel.changes.put({1, 2, 3, 4, 5});
        pump.audit();

        const RecordBatch batch = taken_from(pump);
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{3}, batch.counters[Counter::lost_task_records]);
        CPPUNIT_ASSERT_EQUAL(limit + 1, batch.changes.size());
        CPPUNIT_ASSERT_EQUAL(Nanoseconds{2}, batch.changes[limit - 1].time);
        CPPUNIT_ASSERT_GREATEREQUAL(before, std::get<RecordsLost>(batch.changes.back().what).until);
    }

    void an_audit_flushes_the_rings_and_the_kernels_counts() {
        FakeKernel kernel;
        RingPump pump = pump_of(kernel);
        kernel.samples.put({1, 2});
        kernel.unreported_losses = 7;
        const Nanoseconds before = record_clock_now();
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{2}, pump.audit().at(0).count);

        const RecordBatch batch = taken_from(pump);
        CPPUNIT_ASSERT(times_of(batch.samples) == (Times{1, 2}));
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{7}, batch.counters[Counter::lost_by_kernel]);
        CPPUNIT_ASSERT_GREATEREQUAL(before, batch.read_at);
        // The recorder releases records up to this time, so an empty batch must not put it back.
        CPPUNIT_ASSERT_GREATEREQUAL(batch.read_at, taken_from(pump).read_at);
    }

    void samples_from_before_a_stop_are_still_delivered() {
        FakeKernel kernel;
        RingPump pump = pump_of(kernel);
        pump.set_sampling(true);
        CPPUNIT_ASSERT(kernel.is_sampling);
        kernel.samples.put({1, 2});
        pump.set_sampling(false);
        CPPUNIT_ASSERT(!kernel.is_sampling);
        pump.audit();
        CPPUNIT_ASSERT(times_of(taken_from(pump).samples) == (Times{1, 2}));
    }

    void an_error_on_its_thread_reaches_the_caller() {
        FakeKernel kernel;
        kernel.is_broken = true;
        RingPump pump = pump_of(kernel);
        test::assert_contains(test::error_from([&] { awaited_from(pump); }), "the ring is broken");
    }
};
REGISTER_SUITE(RingPumpTest);

}  // namespace
}  // namespace op
