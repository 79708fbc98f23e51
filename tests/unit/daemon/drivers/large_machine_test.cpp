#include "daemon/lossless/ring_capacity.h"
#include "daemon/perf/throttle_meter.h"
#include "libop/base/quantity.h"
#include "tests/unit/support.h"

namespace op::test {

class LargeMachineTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(LargeMachineTest);
    CPPUNIT_TEST(plain_rings_shrink_as_they_grow_in_number);
    CPPUNIT_TEST(only_a_stop_in_a_profiled_task_counts);
    CPPUNIT_TEST_SUITE_END();

    void plain_rings_shrink_as_they_grow_in_number() {
        CPPUNIT_ASSERT_EQUAL(mebibyte, plain_ring_size(2, 64));
        CPPUNIT_ASSERT(plain_ring_size(2, 512) * 2 * 512 <= 128 * mebibyte);
        CPPUNIT_ASSERT(plain_ring_size(9, 512) * 9 * 512 < 600 * mebibyte);
    }

    void only_a_stop_in_a_profiled_task_counts() {
        ThrottleMeter meter;
        meter.note_stop(second, second - 100 * microsecond);
        CPPUNIT_ASSERT(meter.note_restart(second + 900 * microsecond, second + 1) == 9);
        meter.note_stop(2 * second, second + 1);
        CPPUNIT_ASSERT(meter.note_restart(2 * second + 900 * microsecond, second + 1) == 0);
        CPPUNIT_ASSERT_EQUAL(900 * microsecond, meter.total());
    }
};
REGISTER_SUITE(LargeMachineTest);

}  // namespace op::test
