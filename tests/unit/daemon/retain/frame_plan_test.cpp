#include "libop/reader/session_reader.h"
#include "tests/unit/daemon/retain/hand_recorder.h"
#include "tests/unit/support.h"

#include <random>

namespace op::test {

class FramePlanTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(FramePlanTest);
    CPPUNIT_TEST(within_the_limits_only_the_frames_in_use_stay);
    CPPUNIT_TEST(past_the_limits_stacks_stay_whole_and_the_table_still_shrinks);
    CPPUNIT_TEST_SUITE_END();

    using CallSites = std::vector<std::uint64_t>;  ///< Innermost first.

    struct Outcome {
        std::size_t written = 0;
        std::size_t needed = 0;
        std::size_t stored = 0;
    };

    /// Stacks branch off earlier ones, of any age, and many repeat. The older half is then pruned.
    static Outcome prune_with(const FrameLimits& limits) {
        const ScratchFolder scratch;
        HandRecorder recorder(scratch.path(), 20'000 * day);
        recorder.frame_limits = limits;
        const TaskId task = recorder.start("db");
        const ImageId image = recorder.image("[ext4]");
        std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
        std::vector<std::pair<StackId, CallSites>> frames{{}};
        std::multiset<CallSites> recent;
        for (int window = 0; window < 100; ++window) {
            auto [stack, sites] = frames[random() % 4 == 0 ? random() % frames.size() : 0];
            for (int depth = 0; depth < 6; ++depth) {
                sites.insert(sites.begin(), 1 + random() % 3);
                stack = recorder.frame(image, sites.front(), stack);
                frames.emplace_back(stack, sites);
            }
            recorder.sample_in(task, image, stack);
            recorder.pass();
            if (window >= 50) {
                recent.insert(sites);
            }
        }
        recorder.compact_with({.max_age = 49 * second + second / 2});

        SessionReader reader({scratch / "samples/current"});
        const Session& session = reader.session();
        std::multiset<CallSites> found;
        reader.read_samples([&](const SampleBlock& block, std::uint32_t) {
            for (const SampleRow& row : block.rows) {
                CallSites sites;
                for (StackId id = row.stack; id != StackId::none; id = session.stacks[id].caller) {
                    sites.push_back(session.stacks[id].offset.value);
                }
                found.insert(sites);
            }
        });
        CPPUNIT_ASSERT(found == recent);
        CPPUNIT_ASSERT(session.warnings.empty());

        std::set<CallSites> needed;
        for (CallSites sites : recent) {
            for (; !sites.empty(); sites.erase(sites.begin())) {
                needed.insert(sites);
            }
        }
        return {frames.size() - 1, needed.size(), session.stacks.id_limit() - 1};
    }

    void within_the_limits_only_the_frames_in_use_stay() {
        const Outcome outcome = prune_with({});
        CPPUNIT_ASSERT_EQUAL(outcome.needed, outcome.stored);
    }

    void past_the_limits_stacks_stay_whole_and_the_table_still_shrinks() {
        for (const FrameLimits& limits :
             {FrameLimits{.last_uses = 200}, FrameLimits{.duplicates = 10}, FrameLimits{.compared = 20}}) {
            const Outcome outcome = prune_with(limits);
            CPPUNIT_ASSERT_GREATER(outcome.needed, outcome.stored);
            CPPUNIT_ASSERT_LESS(outcome.written * 3 / 5, outcome.stored);
        }
        const Outcome past_all = prune_with({200, 10, 20});
        CPPUNIT_ASSERT_LESSEQUAL(past_all.written * 3 / 4, past_all.stored);
    }
};
REGISTER_SUITE(FramePlanTest);

}  // namespace op::test
