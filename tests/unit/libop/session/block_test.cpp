#include "libop/format/block.h"

#include "libop/base/file_io.h"
#include "libop/format/entries.h"
#include "libop/format/sample_block.h"
#include "tests/unit/property.h"

#include <zlib.h>

#include <algorithm>
#include <random>
#include <span>

namespace op {
namespace {

struct Contents {
    std::vector<std::string> payloads;
    std::vector<Damage> damage;
};

Contents read_back(const std::string& bytes) {
    test::ScratchFolder folder;
    const UniqueFd file = open_regular_file(folder.write("file", bytes));
    Contents contents;
    contents.damage = read_blocks(file.get(), bytes.size(), "the file", [&](const Block& block) {
        contents.payloads.emplace_back(block.payload);
        return true;
    });
    return contents;
}

std::string block_of(std::string_view payload) {
    return encode_block({.kind = BlockKind::journal, .recording = 1, .payload = payload});
}

class BlockTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(BlockTest);
    CPPUNIT_TEST(the_bytes_on_disk_are_the_documented_ones);
    CPPUNIT_TEST(every_prefix_gives_the_whole_blocks_in_it);
    CPPUNIT_TEST(a_flipped_byte_costs_one_block_and_is_located);
    CPPUNIT_TEST(an_unknown_block_is_skipped_only_if_it_says_so);
    CPPUNIT_TEST(a_newer_version_is_refused_by_name);
    CPPUNIT_TEST(sample_rows_come_back_exactly);
    CPPUNIT_TEST(rows_that_share_offsets_in_a_long_window_come_back_from_a_list);
    CPPUNIT_TEST(a_row_beyond_the_listed_offsets_is_refused);
    CPPUNIT_TEST(frames_come_back_exactly);
    CPPUNIT_TEST(frames_are_refused_with_a_short_column_or_a_stray_mark);
    CPPUNIT_TEST(long_columns_come_back_whether_or_not_they_compress);
    CPPUNIT_TEST(unknown_fields_are_passed_over);
    CPPUNIT_TEST(random_payloads_never_crash_a_decoder);
    CPPUNIT_TEST(changed_rows_are_refused_or_can_be_stored_again);
    CPPUNIT_TEST_SUITE_END();

    const std::vector<std::string> payloads_{"first", std::string(5000, 'x'), "", "last"};

    /// The file, and where each block ends.
    [[nodiscard]] std::pair<std::string, std::vector<std::size_t>> sample_file() const {
        std::string bytes = file_header();
        std::vector<std::size_t> ends;
        for (const std::string& payload : payloads_) {
            bytes += block_of(payload);
            ends.push_back(bytes.size());
        }
        return {bytes, ends};
    }

    void the_bytes_on_disk_are_the_documented_ones() {
        using namespace std::string_literals;
        CPPUNIT_ASSERT_EQUAL("opkin\r\n\x1a\x01\0\0\0"s, file_header().substr(0, 12));
        // The CRC-32 of "123456789" is cbf43926.
        const std::string block = block_of("123456789");
        CPPUNIT_ASSERT_EQUAL("\xf0\x42\x4c\x4b\x04\0\0\0\x01\0\0\0\x09\0\0\0\x26\x39\xf4\xcb"s,
                             block.substr(0, 20));
        CPPUNIT_ASSERT_EQUAL("123456789"s, block.substr(24));
    }

    void every_prefix_gives_the_whole_blocks_in_it() {
        const auto [bytes, ends] = sample_file();
        for (std::size_t length = 0; length <= bytes.size(); ++length) {
            const Contents contents = read_back(bytes.substr(0, length));
            const auto whole = std::ranges::upper_bound(ends, length) - ends.begin();
            CPPUNIT_ASSERT(std::ranges::equal(contents.payloads,
                                              std::span(payloads_.begin(), payloads_.begin() + whole)));
            const bool is_boundary = length == file_header_size || std::ranges::binary_search(ends, length);
            CPPUNIT_ASSERT_EQUAL(is_boundary, contents.damage.empty());
        }
    }

    void a_flipped_byte_costs_one_block_and_is_located() {
        const auto [bytes, ends] = sample_file();
        for (std::size_t at = ends[0]; at < ends[1]; ++at) {
            std::string damaged = bytes;
            damaged[at] ^= 0x10;
            const Contents contents = read_back(damaged);
            CPPUNIT_ASSERT((contents.payloads == std::vector<std::string>{"first", "", "last"}));
            CPPUNIT_ASSERT_EQUAL(std::size_t{1}, contents.damage.size());
            CPPUNIT_ASSERT_EQUAL(std::uint64_t{ends[0]}, contents.damage[0].offset);
            CPPUNIT_ASSERT(!contents.damage[0].reaches_end);
        }
    }

    void an_unknown_block_is_skipped_only_if_it_says_so() {
        Block future{.kind = BlockKind{999}, .payload = "new", .skippable = true};
        const Contents contents = read_back(file_header() + encode_block(future) + block_of("old"));
        CPPUNIT_ASSERT(contents.payloads == std::vector<std::string>{"old"} && contents.damage.empty());
        future.skippable = false;
        test::assert_contains(test::error_from([&] { read_back(file_header() + encode_block(future)); }),
                              "unknown kind 999");
    }

    void a_newer_version_is_refused_by_name() {
        std::string header = file_header();
        header[8] = 2;
        const auto sum =
            static_cast<std::uint32_t>(crc32(0, reinterpret_cast<const Bytef*>(header.data()), 12));
        header.replace(12, 4, reinterpret_cast<const char*>(&sum), 4);
        test::assert_contains(test::error_from([&] { read_back(header); }), "the file has format version 2");
    }

    void sample_rows_come_back_exactly() {
        using Fields = std::tuple<std::uint32_t, std::uint32_t, std::uint32_t, std::uint64_t, std::uint64_t,
                                  std::uint64_t>;
        test::assert_property([](const std::vector<Fields>& rows) {
            SampleBlock block{ImageId{3}, 1, 5, 7};
            for (const auto& [context, stack, cpu, offset, samples, weight] : rows) {
                block.rows.push_back({ContextId{context}, StackId{stack}, cpu, {offset}, samples, weight});
            }
            SampleBlock decoded;
            RC_ASSERT(decode_samples(encode_samples(block), decoded));
            RC_ASSERT(std::ranges::equal(decoded.rows, block.rows));
            RC_ASSERT(number_of(decoded.image) == 3U && decoded.event == 1U);
            RC_ASSERT(decoded.window_start == 5U && decoded.window_length == 7U);
        });
    }

    void rows_that_share_offsets_in_a_long_window_come_back_from_a_list() {
        test::assert_property(
            [](const std::array<std::uint64_t, 5>& offsets, const std::vector<std::uint8_t>& picks) {
                SampleBlock block{.window_length = 60 * second};
                for (const std::uint8_t pick : picks) {
                    block.rows.push_back(
                        {ContextId{pick}, {}, no_cpu, {offsets.at(pick % offsets.size())}, 1, 7});
                }
                SampleBlock decoded;
                RC_ASSERT(decode_samples(encode_samples(block), decoded));
                RC_ASSERT(std::ranges::equal(decoded.rows, block.rows));
            });
        SampleBlock block{.window_length = 60 * second};
        for (std::uint32_t row = 0; row < 1000; ++row) {
            block.rows.push_back({ContextId{row / 10}, {}, no_cpu, {std::uint64_t{row % 10} << 20U}, 1, 7});
        }
        const std::size_t listed = encode_samples(block).size();
        block.window_length = second;
        CPPUNIT_ASSERT(encode_samples(block).size() > listed + 2900);  // Four bytes a row, in place of one.
    }

    void a_row_beyond_the_listed_offsets_is_refused() {
        const std::string one_row_and_offsets_16_and_24 = "\x3a\1\1\x6a\2\x10\x08";
        SampleBlock block;
        CPPUNIT_ASSERT(decode_samples(one_row_and_offsets_16_and_24 + "\x5a\1\2", block));
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{24}, block.rows.at(0).offset.value);
        CPPUNIT_ASSERT(!decode_samples(one_row_and_offsets_16_and_24 + "\x5a\1\4", block));
        CPPUNIT_ASSERT(!decode_samples(one_row_and_offsets_16_and_24 + "\x5a\1\1", block));
    }

    void frames_come_back_exactly() {
        using Fields =
            std::tuple<std::uint32_t, std::uint32_t, std::uint32_t, std::uint64_t, std::string, bool>;
        test::assert_property([](const std::vector<Fields>& frames) {
            TablesPage page;
            for (const auto& [id, caller, image, offset, reason, is_signal] : frames) {
                page.frames.push_back(
                    {StackId{id}, StackId{caller}, ImageId{image}, {offset}, reason, is_signal});
            }
            std::vector<Fields> decoded;
            decoded.reserve(frames.size());
            page = decode_entry<TablesPage>(encode_entry(page)).value();
            for (const StackFrame& frame : page.frames) {
                decoded.emplace_back(number_of(frame.id), number_of(frame.caller), number_of(frame.image),
                                     frame.offset.value, frame.cut_reason, frame.is_signal_frame);
            }
            RC_ASSERT(decoded == frames);
        });
    }

    void frames_are_refused_with_a_short_column_or_a_stray_mark() {
        const auto is_read = [](const std::string& columns) {
            return decode_entry<TablesPage>(std::string{'\x22', static_cast<char>(columns.size())} + columns)
                .has_value();
        };
        const std::string two = "\x0a\2\1\1\x12\2\1\1\x1a\2\1\1\x22\2\1\1";
        CPPUNIT_ASSERT(is_read(two) && is_read(two + "\x2a\2\x08\1"));
        CPPUNIT_ASSERT(!is_read(two + "\x2a\2\x08\2"));
        for (const char column : {'\x0a', '\x12', '\x1a', '\x22'}) {
            CPPUNIT_ASSERT(!is_read(two + column + "\1\1"));
        }
    }

    void long_columns_come_back_whether_or_not_they_compress() {
        for (const std::uint64_t spread : {4UL, 128UL}) {
            std::mt19937_64 random(spread);
            std::string payload;
            for (const char column : {'\x3a', '\x42', '\x4a'}) {
                payload += {column, '\x80', '\x10'};
                std::generate_n(std::back_inserter(payload), 2048,
                                [&] { return static_cast<char>(random() % (2 * spread)); });
            }
            const std::string stored = encode_block({BlockKind::samples, 1, payload});
            CPPUNIT_ASSERT_EQUAL(spread == 4, stored.size() < payload.size());
            std::string expanded;
            CPPUNIT_ASSERT(decode_block(stored, expanded).value().payload == payload);
        }
    }

    void unknown_fields_are_passed_over() {
        const std::string field_100 = "\xa2\x06\x03new";
        const Warning warning{"code", "message"};
        CPPUNIT_ASSERT(decode_entry<Warning>(field_100 + encode_entry(warning) + field_100) == warning);
        CPPUNIT_ASSERT(!decode_entry<Warning>("\x08\x01"));  // A number where text belongs.
    }

    void random_payloads_never_crash_a_decoder() {
        const std::string valid = encode_entry(
            JournalPage{.starts = {{.id = TaskId{1}, .comm = "a", .clone_flags = 0}}, .execs = {{}}});
        test::assert_property([&](const std::string& noise, std::uint8_t at) {
            const std::string payload = std::string(valid).insert(at % valid.size(), noise);
            SampleBlock block;
            RC_ASSERT(!decode_samples(payload, block) || block.rows.size() <= payload.size());
            RC_ASSERT(decode_entry<JournalPage>(payload).value_or(JournalPage{}).size() <= payload.size());
            RC_ASSERT(decode_entry<TablesPage>(payload).value_or(TablesPage{}).size() <= payload.size());
        });
    }

    // Inserted noise is nearly always refused at once. One changed byte gets further.
    void changed_rows_are_refused_or_can_be_stored_again() {
        const std::string valid = encode_samples({ImageId{3},
                                                  1,
                                                  5,
                                                  7,
                                                  {{ContextId{1}, StackId{2}, 0, {0x10}, 4, 40},
                                                   {ContextId{2}, StackId{9}, 1, {0x4000}, 300, 7}}});
        std::size_t accepted = 0;
        for (std::size_t at = 0; at < valid.size(); ++at) {
            for (int byte = 0; byte < 256; ++byte) {
                SampleBlock block;
                if (decode_samples(std::string(valid).replace(at, 1, 1, static_cast<char>(byte)), block)) {
                    ++accepted;
                    SampleBlock again;
                    CPPUNIT_ASSERT(decode_samples(encode_samples(block), again));
                    CPPUNIT_ASSERT(std::ranges::equal(block.rows, again.rows));
                }
            }
        }
        CPPUNIT_ASSERT(accepted > 16 * valid.size() && accepted < 256 * valid.size());
    }
};
REGISTER_SUITE(BlockTest);

}  // namespace
}  // namespace op
