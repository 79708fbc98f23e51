#include "daemon/count/count_report.h"

#include "tests/unit/support.h"

namespace op {
namespace {

class CountReportTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(CountReportTest);
    CPPUNIT_TEST(a_count_is_scaled_to_its_enabled_time);
    CPPUNIT_TEST(kinds_of_core_are_added_before_scaling);
    CPPUNIT_TEST(layouts);
    CPPUNIT_TEST_SUITE_END();

    void a_count_is_scaled_to_its_enabled_time() {
        CPPUNIT_ASSERT_EQUAL(4000UL, scaled({1000, 100, 25}).count);
        CPPUNIT_ASSERT_EQUAL(0UL, scaled({0, 100, 0}).count);
        CPPUNIT_ASSERT_EQUAL(1UL << 62U, scaled({1UL << 61U, 1UL << 50U, 1UL << 49U}).count);
    }

    void kinds_of_core_are_added_before_scaling() {
        CPPUNIT_ASSERT_EQUAL(900UL, scaled(across_kinds({{{800, 100, 80}, {100, 100, 20}}})).count);
        CPPUNIT_ASSERT_EQUAL(900UL, scaled(across_kinds({{{400, 100, 40}, {50, 100, 10}}})).count);
    }

    void layouts() {
        const std::vector<SubjectCounts> counts{{2, {{1'234'000, 100, 50}}}, {5, {{567, 100, 100}}}};
        CountLayout layout{.subject = "/tmp/a\nb", .labels = {"cycles:0:0:1"}};
        CPPUNIT_ASSERT_EQUAL(std::string("\nEvents were actively counted for 2.5 seconds.\n"
                                         "Event counts (scaled) for /tmp/a\\x0ab:\n"
                                         "\tEvent           Count                    % time counted\n"
                                         "\tcycles:0:0:1    1,234,567                75.00\n"),
                             format_counts(layout, counts, 2460 * millisecond, std::nullopt));
        layout.brief = true;
        layout.separated_by = "CPU";
        CPPUNIT_ASSERT_EQUAL(
            std::string("\ntimestamp,17.0\n2,cycles:0:0:1,1234000,50.00\n5,cycles:0:0:1,567,100.00\n"),
            format_counts(layout, counts, second, 17 * second));
    }
};
REGISTER_SUITE(CountReportTest);

}  // namespace
}  // namespace op
