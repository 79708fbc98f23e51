#include "daemon/control/settings.h"

#include "tests/unit/property.h"

namespace op {
namespace {

class SettingsTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(SettingsTest);
    CPPUNIT_TEST(an_edited_file_reads_as_a_clean_one);
    CPPUNIT_TEST(any_folder_name_survives_being_stored);
    CPPUNIT_TEST(a_bad_line_is_named_by_number);
    CPPUNIT_TEST(shell_syntax_is_only_text);
    CPPUNIT_TEST_SUITE_END();

    void an_edited_file_reads_as_a_clean_one() {
        const Settings expected{.session_dir = "/my data",
                                .recorder = {.capture = {.events = {{"cpu-clock", 250000}},
                                                         .frequency = 500,
                                                         .stack_depth = 16,
                                                         .stack_size = 8192},
                                             .separation = {.thread = true}},
                                .others = {{"VMLINUX", "none"}}};
        CPPUNIT_ASSERT(parse_settings(format_settings(expected), "rc") == expected);
        CPPUNIT_ASSERT(
            parse_settings("\xef\xbb\xbf# Mine\r\n\r\n  SESSION_DIR = \"/my data\"  # big disk\r\n"
                           "export CHOSEN_EVENTS_0='cpu-clock:250000'\r\nseparate_thread=1\t\r\n"
                           "CGROUP= # none\r\nVMLINUX=none\r\nCALLGRAPH=16\r\nSTACK_SIZE=8k\r\nFREQUENCY=500",
                           "rc") == expected);
    }

    void any_folder_name_survives_being_stored() {
        test::assert_property([](std::string name) {
            std::erase_if(name,
                          [](char letter) { return letter == '\n' || letter == '\r' || letter == '\0'; });
            const Settings settings{.session_dir = "/" + name + " #'\" "};
            RC_ASSERT(parse_settings(format_settings(settings), "rc").session_dir == settings.session_dir);
        });
    }

    void a_bad_line_is_named_by_number() {
        for (const std::string line :
             {"nonsense", "FREQUENCY=fast", "CGROUP='open", "SESSION_DIR=~/here", "CHOSEN_EVENTS_0=a:b"}) {
            test::assert_contains(
                test::error_from([&] { std::ignore = parse_settings("# One\n\n" + line + "\n", "rc"); }),
                "rc, line 3: ");
        }
    }

    void shell_syntax_is_only_text() {
        CPPUNIT_ASSERT_EQUAL(std::string("/$(reboot);`x`#1"),
                             parse_settings("SESSION_DIR=/$(reboot);`x`#1", "rc").session_dir);
    }
};
CPPUNIT_TEST_SUITE_REGISTRATION(SettingsTest);

}  // namespace
}  // namespace op
