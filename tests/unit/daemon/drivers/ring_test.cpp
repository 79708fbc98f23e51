#include "daemon/perf/ring_reader.h"
#include "daemon/pipeline/record_order.h"
#include "tests/unit/property.h"

#include <linux/perf_event.h>

#include <algorithm>

namespace op {
namespace {

/// Plays the kernel's part.
struct FakeRing {
    std::string data = std::string(64, '\0');
    unsigned long long head = 0;
    unsigned long long tail = 0;
    RingReader<perf_event_header> reader{&head, &tail, data};

    void put(const std::string& body, std::size_t claimed_size = SIZE_MAX) {
        const perf_event_header header{
            .size = static_cast<__u16>(std::min(claimed_size, sizeof header + body.size()))};
        for (const char byte : std::string(reinterpret_cast<const char*>(&header), sizeof header) + body) {
            data[head++ % data.size()] = byte;
        }
    }

    std::vector<std::string> drain() {
        std::vector<std::string> bodies;
        reader.drain([&](const perf_event_header& header, std::string_view record) {
            bodies.emplace_back(record.substr(sizeof header));
        });
        return bodies;
    }
};

class RingTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(RingTest);
    CPPUNIT_TEST(records_come_out_whole_wherever_they_wrap);
    CPPUNIT_TEST(a_record_of_no_size_ends_the_pass);
    CPPUNIT_TEST(records_are_released_once_and_in_time_order);
    CPPUNIT_TEST(a_change_comes_before_a_sample_of_the_same_time);
    CPPUNIT_TEST_SUITE_END();

    void records_come_out_whole_wherever_they_wrap() {
        FakeRing ring;
        for (char letter = 'a'; letter <= 'z'; ++letter) {
            const std::vector<std::string> bodies{std::string(16, letter), "12345678"};
            ring.put(bodies[0]);
            ring.put(bodies[1]);
            CPPUNIT_ASSERT(ring.drain() == bodies);
            CPPUNIT_ASSERT_EQUAL(ring.head, ring.tail);
        }
    }

    void a_record_of_no_size_ends_the_pass() {
        FakeRing ring;
        ring.put("good one");
        ring.put("bad one.", 0);
        CPPUNIT_ASSERT(ring.drain() == std::vector<std::string>{"good one"});
        CPPUNIT_ASSERT_EQUAL(ring.head, ring.tail);
    }

    /// Twice each time, plus one for a sample.
    static void release(RecordOrder& order, Nanoseconds until, std::vector<std::uint64_t>& seen) {
        order.release(
            until, [&](const ResolvedChange& change, Upcoming) { seen.push_back(2 * change.time); },
            [&](std::span<const Sample> samples, Upcoming) {
                for (const Sample& sample : samples) {
                    seen.push_back(2 * sample.time + 1);
                }
            });
    }

    void records_are_released_once_and_in_time_order() {
        // Each pass brings records up to 255 older than itself.
        test::assert_property([](const std::vector<std::vector<std::pair<std::uint8_t, bool>>>& passes) {
            RecordOrder order;
            std::vector<std::uint64_t> expected;
            std::vector<std::uint64_t> seen;
            Nanoseconds now = 1000;
            for (const auto& pass : passes) {
                RecordBatch batch;
                std::vector<ResolvedChange> changes;
                for (const auto& [age, is_sample] : pass) {
                    expected.push_back(2 * (now - age) + (is_sample ? 1 : 0));
                    is_sample ? batch.samples.push_back({.time = now - age})
                              : changes.push_back({.time = now - age});
                }
                RC_ASSERT(order.add(batch, changes) == 0U);
                release(order, now - 256, seen);
                now += 100;
            }
            release(order, now, seen);
            std::ranges::sort(expected);
            RC_ASSERT(seen == expected);
        });
    }

    void a_change_comes_before_a_sample_of_the_same_time() {
        RecordOrder order;
        RecordBatch batch{{{.time = 5}, {.time = 6}}};
        order.add(batch, {{.time = 5}});
        std::vector<std::uint64_t> seen;
        release(order, 5, seen);
        CPPUNIT_ASSERT((seen == std::vector<std::uint64_t>{10, 11}));

        RecordBatch late{{{.time = 4}}};
        CPPUNIT_ASSERT_EQUAL(std::size_t{1}, order.add(late));
        release(order, 6, seen);
        CPPUNIT_ASSERT((seen == std::vector<std::uint64_t>{10, 11, 9, 13}));
    }
};
REGISTER_SUITE(RingTest);

}  // namespace
}  // namespace op
