#include "daemon/images/mapping_set.h"

#include "daemon/tasks/address_space.h"
#include "tests/unit/property.h"

#include <array>

namespace op {
namespace {

class MappingSetTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(MappingSetTest);
    CPPUNIT_TEST(every_byte_has_the_last_mapping_laid_over_it);
    CPPUNIT_TEST(the_vsyscall_page_is_no_generated_code);
    CPPUNIT_TEST(few_mappings_are_reviewed_too_but_seldom);
    CPPUNIT_TEST_SUITE_END();

    /// Else a program that closes a library now and then would have the recorder hold hundreds of them.
    void few_mappings_are_reviewed_too_but_seldom() {
        AddressSpace space;
        std::vector<std::uint64_t> reviews;
        for (std::uint64_t time = 100; time < 200; ++time) {
            space.add({{time}, {time + 1}, {}, share_image(anonymous_image(1, {time}, {time + 1}))});
            if (space.is_due_for_review(time * second)) {
                reviews.push_back(time);
            }
        }
        CPPUNIT_ASSERT((reviews == std::vector<std::uint64_t>{130, 160, 190}));
    }

    /// A process that has any costs more to follow.
    void the_vsyscall_page_is_no_generated_code() {
        AddressSpace space;
        space.add({{1}, {2}, {}, share_image(anonymous_image(1, {1}, {2}, "[vsyscall]"))});
        CPPUNIT_ASSERT(!space.has_had_anonymous_code());
        space.add({{2}, {3}, {}, share_image(anonymous_image(1, {2}, {3}))});
        CPPUNIT_ASSERT(space.has_had_anonymous_code());
    }

    void every_byte_has_the_last_mapping_laid_over_it() {
        test::assert_property([](const std::vector<std::pair<std::uint8_t, std::uint8_t>>& ranges) {
            MappingSet space;
            std::array<std::uint64_t, 256> offsets{};  // 0 where nothing is mapped.
            std::uint64_t offset = 0;
            for (const auto& [start, end] : ranges) {
                offset += 1000;
                space.add({{start}, {end}, {offset}});
                for (unsigned address = start; address < end; ++address) {
                    offsets.at(address) = offset + address - start;
                }
            }
            for (std::uint64_t address = 0; address < offsets.size(); ++address) {
                const Mapping* mapping = space.find({address});
                RC_ASSERT((mapping != nullptr ? mapping->offset_of({address}).value : 0) ==
                          offsets.at(address));
            }
        });
    }
};
REGISTER_SUITE(MappingSetTest);

}  // namespace
}  // namespace op
