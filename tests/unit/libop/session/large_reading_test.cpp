// The short cuts for large sessions must give just what the plain ways give.
#include "libop/base/progress.h"
#include "libop/reader/id_map.h"
#include "libop/reader/read_ahead.h"
#include "tests/unit/support.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

namespace op {
namespace {

class LargeReadingTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(LargeReadingTest);
    CPPUNIT_TEST(reading_ahead_finds_the_same_blocks_and_damage);
    CPPUNIT_TEST(an_error_comes_after_the_blocks_before_it);
    CPPUNIT_TEST(a_reader_can_give_up_with_much_unread);
    CPPUNIT_TEST(ids_of_any_size_and_order_are_found);
    CPPUNIT_TEST(a_column_is_refused_if_a_number_is_cut_or_too_long);
    CPPUNIT_TEST_SUITE_END();

    test::ScratchFolder scratch_;
    std::mt19937 random_{1};

    /// Enough for a thread, and for several batches. Every other block is compressed.
    std::string large_file() {
        scratch_.write("manifest", file_header());
        std::string bytes = file_header();
        for (int i = 0; bytes.size() < 2 * ReadAhead::least_for_a_thread; ++i) {
            std::string payload(random_() % 4000, 'x');
            std::ranges::generate(payload,
                                  [&] { return static_cast<char>(random_() % (i % 2 == 0 ? 256 : 4)); });
            bytes += encode_block({BlockKind::samples, 1, payload});
        }
        return bytes;
    }

    /// All that a reader is told. It takes a block in seven to be malformed.
    std::string transcript(bool reads_ahead) const {
        const SessionFiles files(scratch_.path());
        Progress progress("reading");
        const auto ahead = reads_ahead ? std::make_unique<ReadAhead>(files, progress) : nullptr;
        std::string text;
        const auto visit = [&](const Block& block) {
            text += fmt::format("{}+{} {}\n", block.offset, block.stored_size,
                                std::hash<std::string_view>{}(block.payload));
            return block.payload.size() % 7 != 0;
        };
        try {
            for (const FileLength& file : files.samples()) {
                for (const Damage& damage : ahead ? ahead->read_next(visit) : files.read(file, visit)) {
                    text += fmt::format("{} at {}: end {}, torn {}, of {}\n", file.name, damage.offset,
                                        damage.reaches_end, damage.is_torn, damage.recording);
                }
            }
        } catch (const Error& error) {
            text += error.what();
        }
        return text;
    }

    void reading_ahead_finds_the_same_blocks_and_damage() {
        std::string changed = large_file();
        for (std::size_t offset = 0; offset < changed.size(); offset += 1 + random_() % 20'000) {
            changed[offset] = static_cast<char>(~changed[offset]);
        }
        scratch_.write("a.samples", changed);
        scratch_.write("b.samples", "");
        scratch_.write("c.samples",
                       large_file() + encode_block({BlockKind::samples, 1, "torn"}).substr(0, 26));
        scratch_.write("d.samples", large_file());
        const std::string plain = transcript(false);
        test::assert_contains(plain, "a.samples at 0: ");
        test::assert_contains(plain, "end true, torn true, of 1");
        CPPUNIT_ASSERT_EQUAL(plain, transcript(true));
    }

    void an_error_comes_after_the_blocks_before_it() {
        scratch_.write("a.samples", large_file() + encode_block({BlockKind{999}, 1, "new"}));
        const std::string plain = transcript(false);
        test::assert_contains(plain, "unknown kind 999");
        CPPUNIT_ASSERT_GREATER(std::ptrdiff_t{100}, std::ranges::count(plain, '\n'));  // One for each block.
        CPPUNIT_ASSERT_EQUAL(plain, transcript(true));
    }

    void a_reader_can_give_up_with_much_unread() {
        const std::string bytes = large_file();
        const std::string largest =
            encode_block({BlockKind::samples, 1, std::string(max_payload_size, '\0')});
        scratch_.write("a.samples", bytes + largest + largest + largest);
        const std::string error = test::error_from([&] {
            const SessionFiles files(scratch_.path());
            Progress progress("reading");
            std::ignore =
                ReadAhead(files, progress).read_next([](const Block&) -> bool { throw Error("enough"); });
        });
        test::assert_contains(error, "enough");
    }

    void ids_of_any_size_and_order_are_found() {
        IdMap<TaskId> ids;
        ids.set(TaskId{UINT32_MAX}, TaskId{1});
        ids.set(TaskId{5000}, TaskId{2});  // Too far for the array, which then grows past both.
        ids.set(TaskId{5002}, TaskId{3});
        for (std::uint32_t id = 1; id < 6000; id += 2) {
            ids.set(TaskId{id}, TaskId{id + 10});
        }
        ids.set(TaskId{5002}, TaskId{4});
        const auto at = [&](std::uint32_t id) { return number_of(ids[TaskId{id}]); };
        CPPUNIT_ASSERT_EQUAL(std::string("1 2 4 5011 0 0 0"),
                             fmt::format("{} {} {} {} {} {} {}", at(UINT32_MAX), at(5000), at(5002), at(5001),
                                         at(0), at(5004), at(9999)));
    }

    void a_column_is_refused_if_a_number_is_cut_or_too_long() {
        const auto column = [](const std::string& bytes) {
            return std::string{'\x3a', static_cast<char>(bytes.size())} + bytes;
        };
        SampleBlock block;
        CPPUNIT_ASSERT(decode_samples(column(std::string(9, '\xff') + '\1') + column("\x81\1"), block));
        CPPUNIT_ASSERT_EQUAL(std::size_t{2}, block.rows.size());
        CPPUNIT_ASSERT_EQUAL(UINT64_MAX, block.rows[0].samples);
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{129}, block.rows[1].samples);
        CPPUNIT_ASSERT(!decode_samples(column(std::string(10, '\xff') + '\1'), block));
        CPPUNIT_ASSERT(!decode_samples(column("\1\x81"), block));
        CPPUNIT_ASSERT(decode_samples(column("\7"), block));
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{7}, block.samples());
    }
};
REGISTER_SUITE(LargeReadingTest);

}  // namespace
}  // namespace op
