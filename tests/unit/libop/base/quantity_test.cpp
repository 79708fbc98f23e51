#include "libop/base/quantity.h"

#include "tests/unit/support.h"

namespace op {
namespace {

class QuantityTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(QuantityTest);
    CPPUNIT_TEST(a_size_reads_however_it_is_spelled);
    CPPUNIT_TEST(a_duration_reads_however_it_is_spelled);
    CPPUNIT_TEST(what_is_unclear_or_too_large_is_refused);
    CPPUNIT_TEST(what_is_printed_reads_back_exactly);
    CPPUNIT_TEST_SUITE_END();

    void a_size_reads_however_it_is_spelled() {
        for (const char* text :
             {"1536M", "1536m", " 1536 MiB\r", "1536mb", "1.5G", "1572864k", "1610612736"}) {
            CPPUNIT_ASSERT_EQUAL_MESSAGE(text, std::uint64_t{1536} << 20U, parse_size(text).value_or(0));
        }
    }

    void a_duration_reads_however_it_is_spelled() {
        for (const char* text : {"90m", "1h30m", "1 hour 30 MIN", "1.5h", "5400", "5400s"}) {
            CPPUNIT_ASSERT_EQUAL_MESSAGE(text, 90 * minute, parse_duration(text).value_or(0));
        }
    }

    void what_is_unclear_or_too_large_is_refused() {
        for (const char* text : {"", "M", "-1M", "1,5G", "1.2.3G", "1X", "1G1M", "99999999999T"}) {
            CPPUNIT_ASSERT_MESSAGE(text, !parse_size(text));
        }
        for (const char* text :
             {"", "h", "-1h", "1h30", "1 month", "1M", "6 M ", "99999999w", "15000w15000w"}) {
            CPPUNIT_ASSERT_MESSAGE(text, !parse_duration(text));
        }
    }

    void what_is_printed_reads_back_exactly() {
        CPPUNIT_ASSERT_EQUAL(std::string("1GiB 90m"),
                             format_size(1U << 30U) + " " + format_duration(90 * minute));
        for (const std::uint64_t amount : {0UL, 1UL, 1025UL, 3 * day, std::uint64_t{INT64_MAX}}) {
            CPPUNIT_ASSERT_EQUAL(amount, parse_size(format_size(amount)).value_or(7));
            CPPUNIT_ASSERT_EQUAL(amount, parse_duration(format_duration(amount)).value_or(7));
        }
    }
};
REGISTER_SUITE(QuantityTest);

}  // namespace
}  // namespace op
