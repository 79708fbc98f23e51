#include "daemon/count/count_summary.h"

#include "libop/base/text.h"
#include "tests/unit/support.h"

#include <linux/perf_event.h>

namespace op {
namespace {

class CountSummaryTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(CountSummaryTest);
    CPPUNIT_TEST(only_what_can_be_counted_is_planned);
    CPPUNIT_TEST(each_count_has_its_ratio);
    CPPUNIT_TEST_SUITE_END();

    void only_what_can_be_counted_is_planned() {
        CPPUNIT_ASSERT_EQUAL(std::string("cpu-clock page-faults"), join(plan_summary({}, false).events, " "));
        CPPUNIT_ASSERT_EQUAL(std::size_t{2}, plan_summary({}, false).notes.size());
        const PmuCapabilities without_misses{.cycles_per_second = second, .knows = [](const PerfCode& code) {
                                                 return code.config != PERF_COUNT_HW_BRANCH_MISSES;
                                             }};
        CPPUNIT_ASSERT_EQUAL(
            std::string("cpu-clock context-switches cpu-migrations page-faults cycles instructions branches"),
            join(plan_summary(without_misses, true).events, " "));
    }

    void each_count_has_its_ratio() {
        const std::vector<CounterReading> counts{
            {3 * second, 8, 8},     {10, 8, 8},        {0, 8, 0},      {5000, 8, 8}, {9'000'000'000, 8, 8},
            {13'500'000'000, 8, 4}, {4'000'000, 8, 8}, {100'000, 8, 8}};
        CPPUNIT_ASSERT_EQUAL(
            std::string(R"(
Counts for ./demo:

             3.00 s  cpu-clock         1.50 CPUs busy
                 10  context-switches  5.0 /s
        not counted  cpu-migrations
              5,000  page-faults       2.50 K/s
      9,000,000,000  cycles            3.00 GHz
     13,500,000,000  instructions      1.50 per cycle (scaled from 50%)
          4,000,000  branches          2.00 M/s
            100,000  branch-misses     2.50% of branches

             2.00 s  elapsed
             2.90 s  user
           100.0 ms  system
)"),
            format_summary(plan_summary({.cycles_per_second = second}, true), "./demo", counts,
                           {2 * second, CpuTime{2900 * millisecond, 100 * millisecond}}));
    }
};
REGISTER_SUITE(CountSummaryTest);

}  // namespace
}  // namespace op
