#include "libop/cli/command_line.h"

#include "libop/base/text.h"
#include "libop/cli/command_manual.h"
#include "tests/unit/support.h"

namespace op {
namespace {

using namespace std::string_literals;
using test::assert_contains;
using test::error_from;

/// What parsing `arguments` did, as "OPTION(VALUE) ... | OPERAND ...".
std::string parse(const Arguments& arguments, bool options_end_at_operand = false) {
    std::string applied;
    const auto option = [&](const std::string& name, char letter, const std::string& value_name) {
        return Option{name, letter, value_name, "shown",
                      [&applied, name](const std::string& value) { applied += name + "(" + value + ") "; }};
    };
    const Command command{.options = {option("symbols", 'l', ""), option("details", 'd', ""),
                                      option("event", 'e', "SPEC"), option("verbose", 'V', "[LIST]")},
                          .options_end_at_operand = options_end_at_operand};
    const std::optional<Arguments> operands = parse_command_line(command, arguments);
    return operands ? applied + "| " + join(*operands, " ") : "answered";
}

std::string refusal_of(const Arguments& arguments) {
    return error_from([&] { parse(arguments); });
}

class CommandLineTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(CommandLineTest);
    CPPUNIT_TEST(a_value_is_attached_or_the_next_word);
    CPPUNIT_TEST(a_value_in_its_own_word_keeps_a_leading_equals_sign);
    CPPUNIT_TEST(a_tilde_that_the_shell_left_is_refused);
    CPPUNIT_TEST(an_optional_value_must_be_attached);
    CPPUNIT_TEST(letters_bundle_and_mix_with_operands);
    CPPUNIT_TEST(another_commands_options_are_left_alone);
    CPPUNIT_TEST(help_and_version_end_the_parse);
    CPPUNIT_TEST(a_commands_own_letter_wins_over_a_standard_one);
    CPPUNIT_TEST(a_command_may_forbid_bundles_and_operands);
    CPPUNIT_TEST(a_man_page_takes_no_text_for_a_request);
    CPPUNIT_TEST(an_abbreviation_is_refused_with_a_suggestion);
    CPPUNIT_TEST(a_misused_option_is_named);
    CPPUNIT_TEST(help_shows_each_form_of_option);
    CPPUNIT_TEST(a_number_out_of_range_gets_the_range);
    CPPUNIT_TEST(a_wrong_choice_gets_the_list);
    CPPUNIT_TEST_SUITE_END();

    void a_value_is_attached_or_the_next_word() {
        for (const Arguments& arguments :
             std::vector<Arguments>{{"--event=x"}, {"--event", "x"}, {"-e", "x"}, {"-ex"}, {"-e=x"}}) {
            CPPUNIT_ASSERT_EQUAL("event(x) | "s, parse(arguments));
        }
    }

    void a_value_in_its_own_word_keeps_a_leading_equals_sign() {
        CPPUNIT_ASSERT_EQUAL("event(=x) | "s, parse({"-e", "=x"}));
        CPPUNIT_ASSERT_EQUAL("event(=x) | "s, parse({"--event==x"}));
    }

    void a_tilde_that_the_shell_left_is_refused() {
        assert_contains(refusal_of({"--event=~/data"}), "$HOME");
        assert_contains(refusal_of({"-e~"}), "$HOME");
        CPPUNIT_ASSERT_EQUAL("event(~Parser) event(./~/data) | "s, parse({"-e~Parser", "--event=./~/data"}));
    }

    void an_optional_value_must_be_attached() {
        CPPUNIT_ASSERT_EQUAL("verbose(all) | "s, parse({"--verbose=all"}));
        CPPUNIT_ASSERT_EQUAL("verbose() | all"s, parse({"--verbose", "all"}));
    }

    void letters_bundle_and_mix_with_operands() {
        CPPUNIT_ASSERT_EQUAL("symbols() details() event(x) | a - b"s, parse({"a", "-lde", "x", "-", "b"}));
        CPPUNIT_ASSERT_EQUAL("symbols() | a -d"s, parse({"a", "-l", "--", "-d"}));
    }

    void another_commands_options_are_left_alone() {
        CPPUNIT_ASSERT_EQUAL("details() | ls -l -- --help"s, parse({"-d", "ls", "-l", "--", "--help"}, true));
    }

    void help_and_version_end_the_parse() {
        for (const char* word : {"--help", "-?", "-l?", "-h", "--usage", "-u", "--version", "-v"}) {
            CPPUNIT_ASSERT_EQUAL_MESSAGE(word, "answered"s, parse({word, "--no-such-option"}));
        }
    }

    void a_commands_own_letter_wins_over_a_standard_one() {
        for (const char letter : {'h', 'u', 'v'}) {
            bool given = false;
            const Command command{.options = {{"own", letter, "", "", set_flag(given)}}};
            CPPUNIT_ASSERT(parse_command_line(command, {{'-', letter}}) && given);
        }
    }

    void a_command_may_forbid_bundles_and_operands() {
        std::string topics;
        bool started = false;
        const Command command{.options = {{"start", 's', "", "begin", set_flag(started)},
                                          {"verbose", 'V', "[LIST]", "", set_text(topics)}},
                              .takes_operands = false,
                              .bundles_short_options = false};
        const auto refusal = [&](const std::string& word) {
            return error_from([&] { (void)parse_command_line(command, {word}); });
        };
        assert_contains(refusal("-sV"), "unknown option -sV");
        assert_contains(refusal("-start"), "unknown option -start\nDid you mean --start?");
        assert_contains(refusal("start"), "unexpected argument 'start'\nDid you mean --start?");
        CPPUNIT_ASSERT(!started);
        CPPUNIT_ASSERT(parse_command_line(command, {"-V", "misc", "-s"}) && topics == "misc" && started);
        CPPUNIT_ASSERT(parse_command_line(command, {"--verbose", "-s"}) && topics.empty());
        CPPUNIT_ASSERT(parse_command_line(command, {"-V=arcs"}) && topics == "arcs");
    }

    void a_man_page_takes_no_text_for_a_request() {
        const std::string page =
            man_page({.summary = "Does a\nthing. And more.", .examples = {"./a -b 'c\\d'"}}, {});
        assert_contains(page, " \\- does a thing\n");
        assert_contains(page, R"(\&./a \-b \(aqc\ed\(aq)");
    }

    void an_abbreviation_is_refused_with_a_suggestion() {
        assert_contains(refusal_of({"--sym"}), "unknown option --sym\nDid you mean --symbols?");
        assert_contains(refusal_of({"--evnet=x"}), "unknown option --evnet\nDid you mean --event?");
        assert_contains(refusal_of({"--eve"}), "unknown option --eve\nDid you mean --event?");
    }

    void a_misused_option_is_named() {
        assert_contains(refusal_of({"--event"}), "--event needs a value");
        assert_contains(refusal_of({"-le"}), "-e needs a value");
        assert_contains(refusal_of({"--symbols=yes"}), "--symbols takes no value");
        assert_contains(refusal_of({"-lxd"}), "unknown option -x");
    }

    void help_shows_each_form_of_option() {
        const std::string help = help_text({.synopsis = "[OPTION...]",
                                            .options = {{"event", 'e', "SPEC", "what to count", {}},
                                                        {"verbose", 0, "[LIST]", "say more", {}},
                                                        {"hidden", 0, "", "", {}}},
                                            .examples = {"tool -e cycles"}});
        assert_contains(help, "  -e, --event=SPEC ");
        assert_contains(help, "      --verbose[=LIST] ");
        assert_contains(help, "Examples:\n  tool -e cycles\n");
        CPPUNIT_ASSERT_EQUAL(std::string::npos, help.find("hidden"));
    }

    void a_number_out_of_range_gets_the_range() {
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{1}, number_argument("--depth", "1", 1, 9));
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{9}, number_argument("--depth", " 9 ", 1, 9));
        for (const char* value : {"0", "10", "-1", "many", ""}) {
            assert_contains(error_from([&] { (void)number_argument("--depth", value, 1, 9); }),
                            "for --depth\nGive a whole number from 1 to 9.");
        }
    }

    void a_wrong_choice_gets_the_list() {
        CPPUNIT_ASSERT_EQUAL(std::size_t{1}, choice_argument("--format", "JSON", {"text", "json"}));
        assert_contains(error_from([] { (void)choice_argument("--format", "pdf", {"text", "json"}); }),
                        "'pdf' is not a valid value for --format\nChoose from: text, json.");
        assert_contains(error_from([] { (void)choice_argument("--format", "jsno", {"text", "json"}); }),
                        "Did you mean json?");
    }
};
REGISTER_SUITE(CommandLineTest);

}  // namespace
}  // namespace op
