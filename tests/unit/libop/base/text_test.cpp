#include "libop/base/text.h"

#include "libop/base/encoding.h"
#include "tests/unit/property.h"
#include "tests/unit/support.h"

#include <iconv.h>

#include <algorithm>
#include <cstdint>

namespace op {
namespace {

using namespace std::string_literals;
using Strings = std::vector<std::string>;

Strings fields_of(std::string_view text) {
    const std::vector<std::string_view> fields = split(text, ',');
    return {fields.begin(), fields.end()};
}

/// The C library's opinion, which owes nothing to ours.
bool iconv_accepts(std::string input) {
    iconv_t converter = iconv_open("UTF-16LE", "UTF-8");
    std::string output(2 * input.size(), '\0');
    char* from = input.data();
    char* to = output.data();
    std::size_t input_left = input.size();
    std::size_t output_left = output.size();
    iconv(converter, &from, &input_left, &to, &output_left);
    iconv_close(converter);
    return input_left == 0;
}

/// A few of the bytes at which UTF-8's rules change.
const std::string boundary_bytes = "\x01 \x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5";

bool agrees_with_iconv(const std::string& bytes) {
    return iconv_accepts(valid_utf8(bytes)) && iconv_accepts(printable(bytes)) &&
           (valid_utf8(bytes) == bytes) == iconv_accepts(bytes);
}

class TextTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(TextTest);
    CPPUNIT_TEST(split_keeps_empty_fields);
    CPPUNIT_TEST(join_undoes_split);
    CPPUNIT_TEST(take_word_skips_any_white_space);
    CPPUNIT_TEST(lists_are_trimmed_and_commas_can_be_escaped);
    CPPUNIT_TEST(small_helpers_leave_other_bytes_alone);
    CPPUNIT_TEST(numbers_take_a_base_from_their_prefix);
    CPPUNIT_TEST(partial_and_oversized_numbers_are_refused);
    CPPUNIT_TEST(malformed_utf8_is_escaped_byte_by_byte);
    CPPUNIT_TEST(exactly_what_iconv_refuses_is_escaped);
    CPPUNIT_TEST(printable_escapes_what_a_terminal_would_obey);
    CPPUNIT_TEST(files_are_decoded_as_editors_save_them);
    CPPUNIT_TEST(malformed_utf16_is_refused);
    CPPUNIT_TEST(any_line_ending_ends_a_line);
    CPPUNIT_TEST(characters_are_found_whole);
    CPPUNIT_TEST(a_slip_finds_its_word);
    CPPUNIT_TEST(an_unrelated_word_finds_none);
    CPPUNIT_TEST_SUITE_END();

    void split_keeps_empty_fields() {
        CPPUNIT_ASSERT(fields_of("").empty());
        CPPUNIT_ASSERT(fields_of(",") == (Strings{"", ""}));
        CPPUNIT_ASSERT(fields_of("a,,b,") == (Strings{"a", "", "b", ""}));
    }

    void join_undoes_split() {
        test::assert_property([] {
            const auto text = *rc::gen::container<std::string>(rc::gen::element('a', ','));
            RC_ASSERT(join(fields_of(text), ",") == text);
        });
    }

    void take_word_skips_any_white_space() {
        std::string_view text = " \tone\r\ntwo  ";
        CPPUNIT_ASSERT_EQUAL("one"s, std::string(take_word(text)));
        CPPUNIT_ASSERT_EQUAL("two"s, std::string(take_word(text)));
        CPPUNIT_ASSERT(take_word(text).empty());
        CPPUNIT_ASSERT(text.empty());
    }

    void lists_are_trimmed_and_commas_can_be_escaped() {
        CPPUNIT_ASSERT(split_list(" a , b,, ") == (Strings{"a", "b"}));
        CPPUNIT_ASSERT(split_list(R"(f<a\, b>,g)") == (Strings{"f<a, b>", "g"}));
        CPPUNIT_ASSERT(split_list(R"(a\,)") == (Strings{"a,"}));
        CPPUNIT_ASSERT(split_list(R"(a\)") == (Strings{R"(a\)"}));
    }

    void small_helpers_leave_other_bytes_alone() {
        CPPUNIT_ASSERT_EQUAL("a b"s, std::string(trim("\t a b\r\n")));
        CPPUNIT_ASSERT(trim(" \n").empty());
        CPPUNIT_ASSERT_EQUAL("@az[\xc9"s, to_lower("@AZ[\xc9"));
        CPPUNIT_ASSERT_EQUAL("000fff"s, to_hex("\0\x0f\xff"s));
        CPPUNIT_ASSERT_EQUAL("libc.so"s, std::string(base_name("/lib/libc.so")));
        CPPUNIT_ASSERT_EQUAL("[vdso]"s, std::string(base_name("[vdso]")));
    }

    void numbers_take_a_base_from_their_prefix() {
        CPPUNIT_ASSERT(parse_number("0x41", 0) == 65U);
        CPPUNIT_ASSERT(parse_number("010", 0) == 8U);
        CPPUNIT_ASSERT(parse_number("0", 0) == 0U);
        CPPUNIT_ASSERT(parse_number("010") == 10U);
        CPPUNIT_ASSERT(parse_number("ff", 16) == 255U);
        CPPUNIT_ASSERT(parse_number("18446744073709551615") == UINT64_MAX);
    }

    void partial_and_oversized_numbers_are_refused() {
        for (const char* text : {"", "0x", "08", "-1", "+1", " 1", "1 ", "1k", "18446744073709551616"}) {
            CPPUNIT_ASSERT_MESSAGE(text, !parse_number(text, 0));
        }
        CPPUNIT_ASSERT(!parse_number("0x10"));
    }

    void malformed_utf8_is_escaped_byte_by_byte() {
        CPPUNIT_ASSERT_EQUAL("é€😀\n"s, valid_utf8("é€😀\n"));
        CPPUNIT_ASSERT_EQUAL(R"(\xe2\x82!)"s, valid_utf8("\xe2\x82!"));                // Cut short.
        CPPUNIT_ASSERT_EQUAL(R"(\xe0\x9f\xbf)"s, valid_utf8("\xe0\x9f\xbf"));          // Overlong.
        CPPUNIT_ASSERT_EQUAL(R"(\xed\xa0\x80)"s, valid_utf8("\xed\xa0\x80"));          // A surrogate.
        CPPUNIT_ASSERT_EQUAL(R"(\xf4\x90\x80\x80)"s, valid_utf8("\xf4\x90\x80\x80"));  // Past U+10FFFF.
    }

    void exactly_what_iconv_refuses_is_escaped() {
        test::assert_property([] {
            const std::string bytes =
                *rc::gen::resize(5, rc::gen::container<std::string>(rc::gen::elementOf(boundary_bytes)));
            RC_ASSERT(agrees_with_iconv(bytes));
        });
        // Chance seldom makes a whole character of three or four bytes.
        for (const char lead : boundary_bytes) {
            for (const char next : boundary_bytes) {
                for (const char* rest : {"", "\x80", "\xbf", "\x80\x80", "\xbf\xbf", "\xc0", "\x80\x7f"}) {
                    const std::string bytes = std::string{lead, next} + rest;
                    CPPUNIT_ASSERT_MESSAGE(to_hex(bytes), agrees_with_iconv(bytes));
                }
            }
        }
    }

    void printable_escapes_what_a_terminal_would_obey() {
        CPPUNIT_ASSERT_EQUAL(R"(\x1b[2J\x0a\x00\x7f)"s, printable("\x1b[2J\n\0\x7f"s));
        CPPUNIT_ASSERT_EQUAL(R"(\xc2\x9b)"s, printable("\xc2\x9b"));  // CSI as one character.
        CPPUNIT_ASSERT_EQUAL("£ é"s, printable("£ é"));
    }

    void files_are_decoded_as_editors_save_them() {
        for (const std::string& bytes : {"xé😀"s, "\xef\xbb\xbfxé😀"s, "\xff\xfex\0\xe9\0\x3d\xd8\0\xde"s,
                                         "\xfe\xff\0x\0\xe9\xd8\x3d\xde\0"s, "x\0\xe9\0\x3d\xd8\0\xde"s}) {
            CPPUNIT_ASSERT_EQUAL("xé😀"s, decode_text(bytes).value());
        }
        for (const char* bytes : {"", "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}) {
            CPPUNIT_ASSERT_EQUAL(""s, decode_text(bytes).value());
        }
        for (const char* bytes : {"x", "xy", "xyz", "Latin-1 caf\xe9"}) {
            CPPUNIT_ASSERT_EQUAL(std::string(bytes), decode_text(bytes).value());
        }
    }

    void malformed_utf16_is_refused() {
        CPPUNIT_ASSERT(!decode_text("\xff\xfe\x3d\xd8x\0"s));  // Half of a surrogate pair.
        CPPUNIT_ASSERT(!decode_text("\xff\xfex\0\0\0y\0"s));   // A NUL must not hide what follows it.
    }

    void any_line_ending_ends_a_line() {
        const std::vector<std::string_view> lines{"a", "b", "", "c", "d"};
        CPPUNIT_ASSERT(split_lines("a\r\nb\n\nc\rd") == lines);
        CPPUNIT_ASSERT(split_lines("a\nb\r\r\nc\nd\r\n") == lines);
    }

    void characters_are_found_whole() {
        CPPUNIT_ASSERT(first_character("€x") == "€" && code_point("€x") == U'€');
        CPPUNIT_ASSERT(first_character("\xe2\x82x") == "\xe2" && !code_point("\xe2\x82x"));
        CPPUNIT_ASSERT_EQUAL(std::size_t{1}, character_start("x€y", 3));
        CPPUNIT_ASSERT_EQUAL(std::size_t{4}, character_start("x€y", 4));
    }

    void a_slip_finds_its_word() {
        const Strings words{"cpu-clock", "cycles", "instructions"};
        CPPUNIT_ASSERT(nearest_word("cylces", words) == "cycles");
        CPPUNIT_ASSERT(nearest_word("CPU_CLOCK", words) == "cpu-clock");
        CPPUNIT_ASSERT(nearest_word("inst", words) == "instructions");
        CPPUNIT_ASSERT(nearest_word("INST", words) == "instructions");
    }

    void an_unrelated_word_finds_none() {
        CPPUNIT_ASSERT(!nearest_word("bananas", Strings{"cpu-clock", "cycles"}));
        CPPUNIT_ASSERT(!nearest_word("x", Strings{"ab"}));
        CPPUNIT_ASSERT(!nearest_word("cycles", {}));
    }
};
REGISTER_SUITE(TextTest);

}  // namespace
}  // namespace op
