// Input at the limits in doc/security.md is read, and input beyond them is not.
#include "daemon/jit/jit_source.h"
#include "daemon/unwind/frame_row.h"
#include "libop/dwarf/line_program.h"
#include "libop/format/entries.h"
#include "libop/format/sample_block.h"
#include "libop/session/generated_code.h"
#include "tests/unit/support.h"

#include <fcntl.h>
#include <fmt/format.h>

namespace op {
namespace {

using namespace std::string_literals;

constexpr std::size_t mebi = std::size_t{1} << 20U;

std::string repeated(std::string_view text, std::size_t count) {
    std::string whole;
    for (std::size_t i = 0; i < count; ++i) {
        whole += text;
    }
    return whole;
}

std::string with_length(const std::string& bytes) {
    const auto size = static_cast<std::uint32_t>(bytes.size());
    return std::string(reinterpret_cast<const char*>(&size), sizeof size) + bytes;
}

/// In DWARF 3, with one file for each of `files`, and with every opcode but 0 making a row.
std::string line_unit(std::size_t files, const std::string& code) {
    return with_length("\3\0"s + with_length("\1\1\0\1\1\0"s + repeated("f\0\0\0\0"s, files) + '\0') + code);
}

class LimitsTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(LimitsTest);
    CPPUNIT_TEST(the_end_of_an_overlong_map_line_is_no_function);
    CPPUNIT_TEST(a_map_that_is_rewritten_without_end_is_given_up);
    CPPUNIT_TEST(nameless_code_does_not_take_the_name_at_address_zero);
    CPPUNIT_TEST(small_functions_are_found_within_a_vast_one);
    CPPUNIT_TEST(an_advance_past_the_last_address_ends_the_row);
    CPPUNIT_TEST(a_row_is_remembered_only_so_often);
    CPPUNIT_TEST(a_line_table_has_only_so_many_files);
    CPPUNIT_TEST(a_line_table_has_only_so_many_rows);
    CPPUNIT_TEST(a_recording_has_only_so_many_events);
    CPPUNIT_TEST(a_block_has_only_so_many_rows);
    CPPUNIT_TEST_SUITE_END();

    test::ScratchFolder scratch_;

    JitSource source_of_map(const std::string& text) {
        scratch_.write("perf-1.map", text);
        JitSource source(
            1,
            std::make_shared<JitProcess>(JitProcess{
                .ns_pid = 1, .user = geteuid(), .tmp = UniqueFd{open(scratch_.path().c_str(), O_PATH)}}),
            0);
        source.find_files({.has_ended = true});
        return source;
    }

    void the_end_of_an_overlong_map_line_is_no_function() {
        for (const std::size_t length : {mebi, 2 * mebi}) {
            const auto functions =
                source_of_map(std::string(length, 'x') + "10 8 tail\n20 8 real\n").read(true);
            CPPUNIT_ASSERT_EQUAL(std::size_t{1}, functions.size());
            CPPUNIT_ASSERT_EQUAL("real"s, functions[0].name);
        }
    }

    void a_map_that_is_rewritten_without_end_is_given_up() {
        JitSource source = source_of_map("");
        const std::string path = scratch_ / "perf-1.map";
        CPPUNIT_ASSERT_EQUAL(0, truncate(path.c_str(), 60 * mebi));
        for (std::time_t round = 1; round <= 5; ++round) {
            CPPUNIT_ASSERT(source.problem().find("given up") == std::string::npos);
            const std::array<timespec, 2> times{{{round, 0}, {round, 0}}};
            CPPUNIT_ASSERT_EQUAL(0, utimensat(AT_FDCWD, path.c_str(), times.data(), 0));
            CPPUNIT_ASSERT(source.read(false).empty());
        }
        test::assert_contains(source.problem(), "given up after 256 MiB");
    }

    void nameless_code_does_not_take_the_name_at_address_zero() {
        CodeHistory history;
        history.add({.size = 8, .name = "zero"});
        history.add({.start{0x100}, .size = 8});
        CPPUNIT_ASSERT(history.function_at({0x100}, 0, 9) == nullptr);
    }

    /// A search that visited every function below its address would take 2e10 steps.
    void small_functions_are_found_within_a_vast_one() {
        constexpr std::uint64_t count = 200'000;
        CodeHistory history;
        history.add({.start{1}, .size = 32 * count, .name = "vast"});
        for (std::uint64_t i = 1; i <= count; ++i) {
            history.add({.start{16 * i}, .size = 8, .name = "small", .earliest = 5, .latest = 5});
        }
        for (std::uint64_t i = 1; i <= count; ++i) {
            const GeneratedFunction* found = history.function_at({16 * i + 7 + i % 2}, 6, 9);
            CPPUNIT_ASSERT(found != nullptr && found->start.value == (i % 2 == 0 ? 16 * i : 1));
        }
    }

    static std::optional<FrameRow> row_after(const std::string& instructions, std::uint64_t code_alignment) {
        const FrameCie common{.code_alignment = code_alignment, .instructions = "\x0c\x07\x08"};
        return row_at({{{}, 16}, &common, instructions}, {5}, x86_architecture(8));
    }

    void an_advance_past_the_last_address_ends_the_row() {
        const std::string advance_by_two_then_set_offset = "\x42\x0e\x10";
        CPPUNIT_ASSERT_EQUAL(16L, row_after(advance_by_two_then_set_offset, 1).value().cfa.offset);
        CPPUNIT_ASSERT_EQUAL(8L, row_after(advance_by_two_then_set_offset, 1UL << 63U).value().cfa.offset);
    }

    void a_row_is_remembered_only_so_often() {
        CPPUNIT_ASSERT(row_after(repeated("\x0a\x0b", 4096), 1));
        CPPUNIT_ASSERT(!row_after(repeated("\x0a\x0b", 4097), 1));
        CPPUNIT_ASSERT(row_after(repeated("\x0a", 32), 1));
        CPPUNIT_ASSERT(!row_after(repeated("\x0a", 33), 1));
    }

    void a_line_table_has_only_so_many_files() {
        CPPUNIT_ASSERT_EQUAL(std::size_t{4}, read_line_files({line_unit(3, "")}, 0).files.size());
        // The list counts from 1, and its unused first place counts towards the limit.
        CPPUNIT_ASSERT_EQUAL(mebi, read_line_files({line_unit(mebi - 1, "")}, 0).files.size());
        CPPUNIT_ASSERT(read_line_files({line_unit(mebi, "")}, 0).files.empty());
    }

    void a_line_table_has_only_so_many_rows() {
        const auto sequence = [](std::size_t rows) { return std::string(rows, '\2') + "\0\1\1"s; };
        const std::string unit = line_unit(1, sequence(3) + sequence(16 * mebi));
        CPPUNIT_ASSERT_EQUAL(std::size_t{1}, read_line_sequences({unit}, 0).size());
        CPPUNIT_ASSERT_EQUAL(std::size_t{1},
                             read_line_sequences({line_unit(1, sequence(16 * mebi))}, 0).size());
    }

    void a_recording_has_only_so_many_events() {
        Recording recording{.events = std::vector<EventInfo>(256)};
        CPPUNIT_ASSERT(decode_entry<Recording>(encode_entry(recording)));
        recording.events.emplace_back();
        CPPUNIT_ASSERT(!decode_entry<Recording>(encode_entry(recording)));
    }

    void a_block_has_only_so_many_rows() {
        SampleBlock block;
        CPPUNIT_ASSERT(decode_samples("\x3a\x80\x80\x40" + std::string(mebi, '\1'), block));
        CPPUNIT_ASSERT_EQUAL(mebi, block.rows.size());
        CPPUNIT_ASSERT(!decode_samples("\x3a\x81\x80\x40" + std::string(mebi + 1, '\1'), block));
    }
};
REGISTER_SUITE(LimitsTest);

}  // namespace
}  // namespace op
