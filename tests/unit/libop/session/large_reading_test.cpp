// The short cuts for large sessions must give just what the plain ways give.
#include "libop/base/progress.h"
#include "libop/format/sample_block.h"
#include "libop/reader/file_ranges.h"
#include "libop/reader/recording_merger.h"
#include "tests/unit/support.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

namespace op {
namespace {

class LargeReadingTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(LargeReadingTest);
    CPPUNIT_TEST(reading_in_parallel_finds_the_same_blocks_and_damage);
    CPPUNIT_TEST(an_error_comes_after_the_blocks_before_it);
    CPPUNIT_TEST(a_reader_can_give_up_with_much_unread);
    CPPUNIT_TEST(ids_of_any_size_and_order_are_found);
    CPPUNIT_TEST(a_column_is_refused_if_a_number_is_cut_or_too_long);
    CPPUNIT_TEST_SUITE_END();

    test::ScratchFolder scratch_;
    std::mt19937 random_{1};

    /// Several chunks long. Every other block is compressed.
    std::string large_file() {
        scratch_.write("manifest", file_header());
        std::string bytes = file_header();
        for (int i = 0; bytes.size() < 500'000; ++i) {
            std::string payload(random_() % 4000, 'x');
            std::ranges::generate(payload,
                                  [&] { return static_cast<char>(random_() % (i % 2 == 0 ? 256 : 4)); });
            bytes += encode_block({BlockKind::samples, 1, payload});
        }
        return bytes;
    }

    /// Everything that a reader is told. Past `first_malformed`, it rejects one block in seven.
    std::string transcript(bool in_parallel, std::uint64_t first_malformed = 300'000) const {
        const SessionFiles files(scratch_.path());
        std::string text;
        const auto visit = [&](const Block& block) {
            if (block.offset >= first_malformed && block.payload.size() % 7 == 0) {
                return false;
            }
            text += fmt::format("{}+{} {}\n", block.offset, block.stored_size,
                                std::hash<std::string_view>{}(block.payload));
            return true;
        };
        const auto read_rest = [&](const FileRange& range, std::uint64_t reached) {
            for (const Damage& damage : files.read(*range.file, visit, reached)) {
                text += fmt::format("{} at {}: end {}, torn {}, of {}\n", range.file->name, damage.offset,
                                    damage.reaches_end, damage.is_torn, damage.recording);
            }
        };
        try {
            const std::vector<FileRange> ranges = whole_files(files);
            if (Progress progress("reading"); in_parallel) {
                read_ranges(
                    files, ranges, progress,
                    [&](const FileLength&, const Block& block) { return visit(block); }, read_rest);
            } else {
                std::ranges::for_each(ranges, [&](const FileRange& range) { read_rest(range, 0); });
            }
        } catch (const Error& error) {
            text += error.what();
        }
        return text;
    }

    void reading_in_parallel_finds_the_same_blocks_and_damage() {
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
        CPPUNIT_ASSERT_EQUAL(transcript(false, UINT64_MAX), transcript(true, UINT64_MAX));
    }

    void an_error_comes_after_the_blocks_before_it() {
        scratch_.write("a.samples", large_file() + encode_block({BlockKind{999}, 1, "new"}));
        const std::string plain = transcript(false);
        test::assert_contains(plain, "unknown kind 999");
        CPPUNIT_ASSERT_GREATER(std::ptrdiff_t{100}, std::ranges::count(plain, '\n'));  // One for each block.
        CPPUNIT_ASSERT_EQUAL(plain, transcript(true));
        CPPUNIT_ASSERT_EQUAL(transcript(false, UINT64_MAX), transcript(true, UINT64_MAX));
    }

    void a_reader_can_give_up_with_much_unread() {
        const std::string bytes = large_file();
        const std::string largest =
            encode_block({BlockKind::samples, 1, std::string(max_payload_size, '\0')});
        scratch_.write("a.samples", bytes + largest + largest + largest);
        const std::string error = test::error_from([&] {
            const SessionFiles files(scratch_.path());
            Progress progress("reading");
            read_ranges(files, whole_files(files), progress,
                        [](const FileLength&, const Block&) -> bool { throw Error("enough"); }, {});
        });
        test::assert_contains(error, "enough");
    }

    void ids_of_any_size_and_order_are_found() {
        JournalPage page{.starts = {{.id = TaskId{UINT32_MAX}}, {.id = TaskId{5000}}, {.id = TaskId{5002}}}};
        for (std::uint32_t id = 1; id < 6000; id += 2) {
            page.starts.push_back({.id = TaskId{id}});
        }
        page.starts.push_back({.id = TaskId{5002}});
        Session session;
        MergeIndex shared;
        RecordingMerger merger(session, shared, {});
        merger.add(page);

        const auto at = [&](std::uint32_t id) { return number_of(merger.task(TaskId{id})); };
        CPPUNIT_ASSERT_EQUAL(std::string("1 2 3004 2504 0 0 0"),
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
