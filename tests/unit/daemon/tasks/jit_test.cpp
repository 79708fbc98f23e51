#include "daemon/jit/jit_formats.h"
#include "libop/base/file_io.h"
#include "libop/session/generated_code.h"
#include "tests/unit/property.h"

#include <fmt/format.h>

namespace op {
namespace {

using namespace std::string_literals;

std::string listing(const std::vector<GeneratedFunction>& functions) {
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
