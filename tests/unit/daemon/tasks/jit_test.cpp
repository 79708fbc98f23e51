#include "daemon/jit/code_watch.h"
#include "daemon/jit/jit_formats.h"
#include "daemon/jit/jitdump_lines.h"
#include "libop/base/file_io.h"
#include "libop/session/generated_code.h"
#include "tests/unit/property.h"

#include <fmt/format.h>

namespace op {
namespace {

using namespace std::string_literals;

std::string listing(const std::vector<ReportedFunction>& functions) {
    std::string text;
    for (const GeneratedFunction& function : functions) {
        text += fmt::format("{:x}+{:x} {} @{};", function.start.value, function.size, function.name,
                            function.latest);
    }
    return text;
}

std::string words(std::initializer_list<std::uint64_t> values) {
    return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(std::uint64_t)};
}

std::string dump_record(std::uint64_t type, std::uint64_t time, const std::string& body) {
    return words({type | (body.size() + 16) << 32U, time}) + body;
}

std::string dump_file() {
    return words({0x14a695444, 40, 0, 0, 0}) + dump_record(0, 7, words({0, 0, 0x1000, 4, 1}) + "f\0code"s) +
           dump_record(2, 8, "debug data") + dump_record(1, 9, words({0, 0, 0x1000, 0x2000, 4, 1}));
}

class JitTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(JitTest);
    CPPUNIT_TEST(map_lines_are_read_as_runtimes_write_them);
    CPPUNIT_TEST(a_dump_is_read_as_it_grows);
    CPPUNIT_TEST(a_damaged_dump_gives_no_more_than_it_holds);
    CPPUNIT_TEST(damage_to_a_dump_spares_the_records_before_it);
    CPPUNIT_TEST(a_reused_address_is_named_by_time_or_not_at_all);
    CPPUNIT_TEST(lines_and_tables_go_with_the_next_function);
    CPPUNIT_TEST(lines_are_read_as_llvm_writes_them_and_only_as_far_as_they_go);
    CPPUNIT_TEST(a_late_name_stops_at_the_last_change);
    CPPUNIT_TEST(a_name_ends_when_its_code_is_replaced);
    CPPUNIT_TEST(a_watch_tells_links_from_patches_and_replacements);
    CPPUNIT_TEST(compilations_of_one_name_are_one_function);
    CPPUNIT_TEST_SUITE_END();

    test::ScratchFolder scratch_;

    void map_lines_are_read_as_runtimes_write_them() {
        std::string_view text =
            "\xef\xbb\xbf"
            "10 8 JS:*a b.js:1\r\nnonsense\n0x0020 0x0008 long Jit.b(int)\n"
            "30 0 empty\nffffffffffffffff 8 wraps\n\n40 8 unfinish";
        CPPUNIT_ASSERT_EQUAL("10+8 JS:*a b.js:1 @0;20+8 long Jit.b(int) @0;"s,
                             listing(take_perf_map_lines(text)));
        CPPUNIT_ASSERT(text == "40 8 unfinish");
    }

    void a_dump_is_read_as_it_grows() {
        const std::string bytes = dump_file();
        JitdumpReader reader;
        std::string found;
        for (std::size_t size = 0; size <= bytes.size(); ++size) {
            found += listing(reader.read(
                open_regular_file(scratch_.write("dump", bytes.substr(0, size))).get(), size, 10));
        }
        CPPUNIT_ASSERT_EQUAL("1000+4 f @7;2000+4  @9;"s, found);
        CPPUNIT_ASSERT(!reader.is_damaged());
    }

    void a_damaged_dump_gives_no_more_than_it_holds() {
        test::assert_property([this](const std::vector<std::pair<std::uint8_t, char>>& changes) {
            std::string bytes = dump_file();
            for (const auto& [at, byte] : changes) {
                bytes[at % bytes.size()] = byte;
            }
            JitdumpReader reader;
            RC_ASSERT(reader.read(open_regular_file(scratch_.write("dump", bytes)).get(), bytes.size(), 1000)
                          .size() <= bytes.size() / 16);
            RC_ASSERT(!reader.has_more());
        });
    }

    void damage_to_a_dump_spares_the_records_before_it() {
        const std::string whole = dump_file();
        for (std::size_t at = whole.find("code") + 4; at < whole.size(); ++at) {
            for (const char byte : {'\0', '\1', '\xff'}) {
                const std::string path = scratch_.write("dump", std::string(whole).replace(at, 1, 1, byte));
                const auto functions = JitdumpReader().read(open_regular_file(path).get(), whole.size(), 10);
                CPPUNIT_ASSERT_MESSAGE(listing(functions), listing(functions).starts_with("1000+4 f @7;"));
                CPPUNIT_ASSERT_LESSEQUAL(std::size_t{2}, functions.size());
            }
        }
    }

    void a_reused_address_is_named_by_time_or_not_at_all() {
        CodeHistory history;
        history.add({.start = {0x100}, .size = 0x100, .name = "old", .earliest = 10, .latest = 10});
        history.add({.start = {0x180}, .size = 0x10, .name = "new", .earliest = 50, .latest = 60});
        history.add({.start = {0x500}, .size = 0x10, .moved_from = {0x180}, .earliest = 70, .latest = 70});
        const auto name = [&](std::uint64_t address, Nanoseconds from, Nanoseconds to) {
            const GeneratedFunction* function = history.function_at({address}, from, to);
            return function != nullptr ? function->name : "?";
        };
        CPPUNIT_ASSERT_EQUAL("old"s, name(0x180, 0, 49));
        CPPUNIT_ASSERT_EQUAL("?"s, name(0x180, 0, 50));
        CPPUNIT_ASSERT_EQUAL("?"s, name(0x180, 59, 99));
        CPPUNIT_ASSERT_EQUAL("new"s, name(0x18f, 60, 99));
        CPPUNIT_ASSERT_EQUAL("old"s, name(0x190, 0, 99));
        CPPUNIT_ASSERT_EQUAL("?"s, name(0x200, 0, 99));
        CPPUNIT_ASSERT_EQUAL("new"s, name(0x500, 70, 99));
    }

    void lines_and_tables_go_with_the_next_function() {
        const auto load = [](std::uint64_t start) {
            return dump_record(0, 7, words({0, 0, start, 16, 1}) + "f\0"s);
        };
        const std::string rows = words({0x1002, 5}) + "a.js\0"s + words({0x1008, 9}) + "\xff\0"s;
        const std::string bytes =
            words({0x14a695444, 40, 0, 0, 0}) + dump_record(2, 7, words({0x1000, 2}) + rows) +
            dump_record(4, 7, words({10, 5, 0}) + "tableindex") + load(0x1000) + load(0x2000);
        const auto functions =
            JitdumpReader().read(open_regular_file(scratch_.write("dump", bytes)).get(), bytes.size(), 10);
        CPPUNIT_ASSERT_EQUAL("table"s, functions.at(0).eh_frame);
        CPPUNIT_ASSERT(functions.at(1).eh_frame.empty() && !functions.at(1).lines);
        GeneratedPlaces places;
        const auto line = [&](std::uint64_t address) {
            return places.line_at(places.offset_of({address}, functions.data()));
        };
        CPPUNIT_ASSERT(!line(0x1001));
        CPPUNIT_ASSERT((line(0x1007) == SourceLine{"a.js", 5} && line(0x1008) == SourceLine{"a.js", 9}));
    }

    void lines_are_read_as_llvm_writes_them_and_only_as_far_as_they_go() {
        const auto offsets = [](const std::string& record) {
            return decode_jitdump_lines(record, {.size = 256}, false).value_or(GeneratedLines{}).offsets;
        };
        CPPUNIT_ASSERT((offsets(words({0, 2, 64, 5}) + "a\0"s + words({72, 6}) + "a\0"s) ==
                        std::vector<std::uint64_t>{0, 8}));
        CPPUNIT_ASSERT_EQUAL(std::size_t{1}, offsets(words({0, UINT64_MAX, 0, 0}) + '\0').size());
    }

    /// Between those two seconds.
    static std::string name_at(CodeHistory& history, std::uint64_t address, Nanoseconds from,
                               Nanoseconds to) {
        const GeneratedFunction* function = history.function_at({address}, from * second, to * second);
        return function != nullptr ? function->name : "?";
    }

    void a_late_name_stops_at_the_last_change() {
        CodeHistory history;
        history.add(
            {.start = {0x100}, .size = 0x50, .name = "late", .earliest = 9 * second, .latest = 9 * second});
        history.add_change({.start = {0x108}, .size = 1, .earliest = 3 * second, .latest = 4 * second});
        history.add_change({.start = {0x150}, .size = 8, .earliest = 3 * second, .latest = 4 * second});
        CPPUNIT_ASSERT_EQUAL("?"s, name_at(history, 0x120, 1, 2));
        CPPUNIT_ASSERT_EQUAL("?"s, name_at(history, 0x120, 3, 5));
        CPPUNIT_ASSERT_EQUAL("late"s, name_at(history, 0x120, 4, 5));
        CPPUNIT_ASSERT_EQUAL("late"s, name_at(history, 0x14f, 1, 2));  // Only its neighbour changed.
    }

    void a_name_ends_when_its_code_is_replaced() {
        CodeHistory history;
        history.add({.start = {0x100}, .size = 0x80, .name = "early"});
        history.add_change({.start = {0x100}, .size = 4, .earliest = 3 * second, .latest = 4 * second});
        history.add_change({{}, {0x140}, 0x30, 3 * second, 4 * second, true});
        CPPUNIT_ASSERT_EQUAL("early"s, name_at(history, 0x100, 5, 6));
        CPPUNIT_ASSERT_EQUAL("early"s, name_at(history, 0x140, 1, 2));
        CPPUNIT_ASSERT_EQUAL("?"s, name_at(history, 0x140, 5, 6));
        // Nothing changed when this was reported, so even the patch must have been its arrival.
        history.add({.start = {0x100},
                     .size = 0x80,
                     .name = "buffered",
                     .earliest = 9 * second,
                     .latest = 9 * second});
        CPPUNIT_ASSERT_EQUAL("buffered"s, name_at(history, 0x100, 5, 6));
        CPPUNIT_ASSERT_EQUAL("buffered"s, name_at(history, 0x140, 5, 6));
    }

    void a_watch_tells_links_from_patches_and_replacements() {
        std::string page(4096, '\x90');
        page.replace(0x3f, 5, "\xe8\1\2\3\4");
        CodeWatch watch;
        Nanoseconds now = 0;
        const auto changes = [&] {
            watch.note_samples(std::array{RuntimeAddress{0x1040}});
            std::string text;
            for (const CodeChange& change :
                 watch.check([&](RuntimeAddress, std::size_t) { return page; }, now += second)) {
                text += fmt::format("{:x}+{} {} {}-{}", change.start.value, change.size,
                                    change.is_replacement, change.earliest / second, change.latest / second);
            }
            return text;
        };
        CPPUNIT_ASSERT_EQUAL(""s, changes());
        page.replace(0x40, 4, "call");
        CPPUNIT_ASSERT_EQUAL(""s, changes());
        page.replace(0x50, 5, "patch");
        CPPUNIT_ASSERT_EQUAL("1050+5 false 2-3"s, changes());
        page.replace(0x60, 100, 100, 'x');
        CPPUNIT_ASSERT_EQUAL("1060+32 true 3-4"s, changes());
    }

    void compilations_of_one_name_are_one_function() {
        GeneratedPlaces places;
        const GeneratedFunction quick{.start = {0x100}, .size = 8, .name = "f"};
        const GeneratedFunction optimized{.start = {0x200}, .size = 8, .name = "f"};
        const FileOffset first = places.offset_of({0x104}, &quick);
        const FileOffset later = places.offset_of({0x204}, &optimized);
        CPPUNIT_ASSERT(places.function_at(first) != nullptr && places.function_at(first)->name == "f");
        CPPUNIT_ASSERT(places.function_at(first) == places.function_at(later) &&
                       places.address_at(later).value == 0x204);
        CPPUNIT_ASSERT(places.offset_of({0x104}, &quick) == first);
        CPPUNIT_ASSERT(places.function_at(places.offset_of({0x104}, nullptr)) == nullptr);
    }
};
REGISTER_SUITE(JitTest);

}  // namespace
}  // namespace op
