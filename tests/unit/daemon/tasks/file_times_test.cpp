#include "daemon/system/file_times.h"

#include "tests/unit/support.h"

namespace op {
namespace {

class FileTimesTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(FileTimesTest);
    CPPUNIT_TEST(a_file_older_than_the_boot_has_a_negative_time);
    CPPUNIT_TEST(a_step_forward_ages_no_file);
    CPPUNIT_TEST(after_a_step_back_the_later_reading_counts);
    CPPUNIT_TEST_SUITE_END();

    static constexpr std::int64_t never = INT64_MIN;
    WallClockHistory history_;

    void note(Nanoseconds seconds, Nanoseconds wall_seconds) {
        history_.note(seconds * second, wall_seconds * second, seconds * second);
    }

    [[nodiscard]] std::int64_t seconds_at(Nanoseconds wall_seconds) const {
        const std::optional<SignedTime> time = history_.last_showing(wall_seconds * second);
        return time ? *time / static_cast<SignedTime>(second) : never;
    }

    void a_file_older_than_the_boot_has_a_negative_time() {
        note(10, 1010);
        CPPUNIT_ASSERT_EQUAL(std::int64_t{-100}, seconds_at(900));
        CPPUNIT_ASSERT_EQUAL(std::int64_t{10}, seconds_at(1010));
        CPPUNIT_ASSERT_EQUAL(never, seconds_at(1011));
    }

    void a_step_forward_ages_no_file() {
        note(10, 1010);
        note(12, 5012);
        note(20, 5020);
        CPPUNIT_ASSERT_EQUAL(std::int64_t{11}, seconds_at(1011));
        CPPUNIT_ASSERT_EQUAL(std::int64_t{15}, seconds_at(5015));
        CPPUNIT_ASSERT_EQUAL(never, seconds_at(3000));
    }

    void after_a_step_back_the_later_reading_counts() {
        note(100, 1100);
        note(101, 1051);
        note(110, 1060);
        CPPUNIT_ASSERT_EQUAL(std::int64_t{90}, seconds_at(1090));
        CPPUNIT_ASSERT_EQUAL(std::int64_t{105}, seconds_at(1055));
        CPPUNIT_ASSERT_EQUAL(std::int64_t{40}, seconds_at(1040));
    }
};
REGISTER_SUITE(FileTimesTest);

}  // namespace
}  // namespace op
