#include "daemon/system/host_threads.h"

#include "libop/base/error.h"
#include "tests/unit/support.h"

#include <thread>

namespace op {
namespace {

class HostThreadsTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(HostThreadsTest);
    CPPUNIT_TEST(a_hung_call_holds_up_only_its_own_target_until_it_returns);
    CPPUNIT_TEST(a_device_is_left_alone_after_four_of_its_files_have_hung);
    CPPUNIT_TEST(a_call_that_works_for_longer_than_the_timeout_is_waited_for);
    CPPUNIT_TEST(the_caller_can_ask_to_wait_on);
    CPPUNIT_TEST(an_exception_reaches_the_caller);
    CPPUNIT_TEST_SUITE_END();

public:
    // Every suite is constructed at the start, and its threads would be there when another forks.
    void setUp() override { threads_ = std::make_unique<HostThreads>(timeout); }
    void tearDown() override { threads_.reset(); }

private:
    static constexpr Nanoseconds timeout = 200 * millisecond;

    std::unique_ptr<HostThreads> threads_;
    std::promise<int> release_;
    std::shared_future<int> released_ = release_.get_future();

    std::optional<int> hang(CallTarget target, const HostThreads::GiveUp& give_up = {}) {
        return threads_->call(target, [released = released_] { return released.get(); }, give_up);
    }

    bool answers(CallTarget target) {
        return threads_->call(target, [] { return 7; }) == 7;
    }

    void a_hung_call_holds_up_only_its_own_target_until_it_returns() {
        CPPUNIT_ASSERT(!hang(CallTarget::process(1)));
        CPPUNIT_ASSERT(!answers(CallTarget::process(1)));
        CPPUNIT_ASSERT(answers(CallTarget::process(2)));
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{2}, threads_->take_failures());
        release_.set_value(1);
        while (!answers(CallTarget::process(1))) {
            std::this_thread::yield();
        }
    }

    void a_device_is_left_alone_after_four_of_its_files_have_hung() {
        for (std::uint64_t inode = 1; inode <= 4; ++inode) {
            CPPUNIT_ASSERT(answers(CallTarget::file(8, 100)));
            CPPUNIT_ASSERT(!hang(CallTarget::file(8, inode)));
        }
        CPPUNIT_ASSERT(!answers(CallTarget::file(8, 100)));
        CPPUNIT_ASSERT(answers(CallTarget::file(9, 100)));
        release_.set_value(1);
    }

    void a_call_that_works_for_longer_than_the_timeout_is_waited_for() {
        CPPUNIT_ASSERT(threads_->call(CallTarget::process(1), [] {
            while (read_clock(CLOCK_THREAD_CPUTIME_ID) < 2 * timeout) {
            }
            return true;
        }));
    }

    void the_caller_can_ask_to_wait_on() {
        int timeouts = 0;
        CPPUNIT_ASSERT(hang(CallTarget::process(1), [&](Nanoseconds) {
                           if (++timeouts == 2) {
                               release_.set_value(5);
                           }
                           return false;
                       }) == 5);
    }

    void an_exception_reaches_the_caller() {
        CPPUNIT_ASSERT_THROW(threads_->call(CallTarget::process(1), []() -> int { throw Error("no"); }),
                             Error);
    }
};
REGISTER_SUITE(HostThreadsTest);

}  // namespace
}  // namespace op
