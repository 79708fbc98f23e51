#include "daemon/system/thread_team.h"

#include "tests/unit/support.h"

#include <algorithm>
#include <array>
#include <latch>

namespace op::test {

class ThreadTeamTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(ThreadTeamTest);
    CPPUNIT_TEST(each_job_is_done_once_before_the_call_returns);
    CPPUNIT_TEST(every_helper_takes_part);
    CPPUNIT_TEST_SUITE_END();

    void each_job_is_done_once_before_the_call_returns() {
        for (const unsigned helpers : {0U, 3U}) {
            ThreadTeam team(helpers, "helper");
            for (std::size_t round = 0; round < 1000; ++round) {
                std::vector<int> calls(round % 50);
                team.for_each(calls.size(), [&](std::size_t job) { ++calls.at(job); });
                CPPUNIT_ASSERT(calls == std::vector<int>(calls.size(), 1));
            }
        }
    }

    void every_helper_takes_part() {
        ThreadTeam team(3, "helper");
        std::latch all_began(4);
        std::array<std::thread::id, 4> threads;
        team.for_each(threads.size(), [&](std::size_t job) {
            threads.at(job) = std::this_thread::get_id();
            all_began.arrive_and_wait();
        });
        CPPUNIT_ASSERT_EQUAL(std::ptrdiff_t{1}, std::ranges::count(threads, std::this_thread::get_id()));
    }
};
REGISTER_SUITE(ThreadTeamTest);

}  // namespace op::test
