#include "libop/files/free_space.h"

#include "libop/base/quantity.h"
#include "tests/unit/support.h"

namespace op {
namespace {

class FreeSpaceTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(FreeSpaceTest);
    CPPUNIT_TEST(a_copy_leaves_a_margin_that_grows_with_the_disk);
    CPPUNIT_TEST(small_copies_together_take_a_64th_of_a_nearly_full_disk);
    CPPUNIT_TEST(samples_stop_at_the_margin_or_at_a_quarter_of_what_is_free);
    CPPUNIT_TEST_SUITE_END();

    static FreeSpace disk(std::uint64_t free_mib, std::uint64_t total_mib = 10'000) {
        return {.bytes = free_mib * mebibyte, .total_bytes = total_mib * mebibyte};
    }

    void a_copy_leaves_a_margin_that_grows_with_the_disk() {
        const SpaceBudget budget(SpaceUse::optional);
        CPPUNIT_ASSERT(budget.allows(disk(1024 + 800), 100 * mebibyte, true));
        CPPUNIT_ASSERT(!budget.allows(disk(1024 + 799), 100 * mebibyte, true));
        CPPUNIT_ASSERT(budget.allows(disk(4096 + 800, 1'000'000), 100 * mebibyte, true));
        CPPUNIT_ASSERT(!budget.allows(disk(4096 + 799, 1'000'000), 100 * mebibyte, true));
    }

    void small_copies_together_take_a_64th_of_a_nearly_full_disk() {
        SpaceBudget budget(SpaceUse::optional);
        budget.add(mebibyte, true);
        CPPUNIT_ASSERT(budget.allows(disk(128), mebibyte, true));
        CPPUNIT_ASSERT(!budget.allows(disk(127), mebibyte, true));
    }

    void samples_stop_at_the_margin_or_at_a_quarter_of_what_is_free() {
        SpaceBudget budget(SpaceUse::essential);
        budget.add(500 * mebibyte, false);
        CPPUNIT_ASSERT(budget.allows(disk(257), mebibyte, false));
        CPPUNIT_ASSERT(!budget.allows(disk(256), mebibyte, false));
        budget.lower_to(9 * mebibyte, 0);
        CPPUNIT_ASSERT(budget.allows(disk(40), mebibyte, false));
        CPPUNIT_ASSERT(!budget.allows(disk(39), mebibyte, false));
    }
};
REGISTER_SUITE(FreeSpaceTest);

}  // namespace
}  // namespace op
