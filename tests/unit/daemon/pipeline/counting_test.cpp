#include "daemon/pipeline/sample_counts.h"
#include "daemon/pipeline/stack_table.h"
#include "tests/unit/support.h"

#include <map>
#include <random>

namespace op {
namespace {

class CountingTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(CountingTest);
    CPPUNIT_TEST(a_large_window_has_one_row_for_each_key_in_order);
    CPPUNIT_TEST(stacks_stay_true_as_their_table_grows_and_forgets);
    CPPUNIT_TEST_SUITE_END();

    void a_large_window_has_one_row_for_each_key_in_order() {
        using Key = std::tuple<ImageId, std::uint32_t, ContextId, StackId, std::uint32_t, std::uint64_t>;
        using Row = std::pair<Key, std::pair<std::uint64_t, std::uint64_t>>;
        std::mt19937 random{1};
        const auto draw = [&] { return static_cast<std::uint32_t>(random() % 3) * 0x7fffffffU; };
        SampleCounts counts;
        std::map<Key, Row::second_type> expected;
        for (std::uint64_t weight = 1; weight < 140'000; ++weight) {
            const SampleKey key{ImageId{draw()},
                                BlockKind::samples,
                                static_cast<std::uint16_t>(draw()),
                                0,
                                ContextId{draw()},
                                StackId{draw()},
                                draw(),
                                {std::uint64_t{draw()} << 20U}};
            counts.add(key, weight);
            auto& [samples, total] =
                expected[{key.image, key.event, key.context, key.stack, key.cpu, key.offset.value}];
            ++samples;
            total += weight;
        }
        std::vector<Row> rows;
        for (const SampleBlock& block : counts.take_blocks({})) {
            for (const SampleRow& row : block.rows) {
                rows.push_back({{block.image, block.event, row.context, row.stack, row.cpu, row.offset.value},
                                {row.samples, row.weight}});
            }
        }
        CPPUNIT_ASSERT(rows == std::vector<Row>(expected.begin(), expected.end()));
        CPPUNIT_ASSERT(counts.take_blocks({}).empty());
    }

    void stacks_stay_true_as_their_table_grows_and_forgets() {
        StackTable table;
        std::vector<StackFrame> stored(1);
        std::vector<CallSite> frames(40);
        const std::vector<CallSite> first_frames = frames;
        const StackId first = table.intern(first_frames, {}, 0);
        for (std::uint32_t turn = 0; turn < 30'000; ++turn) {
            frames[turn * 7 % frames.size()].offset = {turn};
            const StackId id = table.intern(frames, {}, turn % 3);
            std::ranges::move(table.take_frames(), std::back_inserter(stored));
            StackId at = id;
            for (const CallSite& frame : frames) {
                CPPUNIT_ASSERT(stored.at(number_of(at)).offset == frame.offset);
                at = stored[number_of(at)].caller;
            }
            CPPUNIT_ASSERT(at == StackId::none);
            CPPUNIT_ASSERT(turn > 1000 || table.intern(frames, {}, 4 + turn % 12) == id);
        }
        CPPUNIT_ASSERT(stored.size() > 500'000);
        CPPUNIT_ASSERT_MESSAGE("nothing was forgotten", table.intern(first_frames, {}, 0) != first);
    }
};
REGISTER_SUITE(CountingTest);

}  // namespace
}  // namespace op
