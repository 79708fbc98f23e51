#include "daemon/settings/settings.h"

#include "daemon/settings/setting_values.h"
#include "tests/unit/property.h"

namespace op {
namespace {

class SettingsTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(SettingsTest);
    CPPUNIT_TEST(an_edited_file_reads_as_a_clean_one);
    CPPUNIT_TEST(oprofiles_own_file_is_understood);
    CPPUNIT_TEST(each_editors_form_reads_the_same);
    CPPUNIT_TEST(any_folder_name_survives_being_stored);
    CPPUNIT_TEST(an_images_size_may_have_a_unit);
    CPPUNIT_TEST(a_bad_line_is_named_by_number);
    CPPUNIT_TEST(shell_syntax_is_only_text);
    CPPUNIT_TEST_SUITE_END();

    void an_edited_file_reads_as_a_clean_one() {
        const Settings expected{.session_dir = "/my data",
                                .recorder = {.capture = {.events = {{"cpu-clock", 250000}},
                                                         .frequency = 500,
                                                         .stack_depth = 16,
                                                         .stack_size = 8192},
                                             .separation = {.thread = true},
                                             .retention = {.max_size = 1U << 30U}},
                                .other_keys = {{"XENIMAGE", "none"}}};
        CPPUNIT_ASSERT(parse_settings(format_settings(expected), "rc") == expected);
        CPPUNIT_ASSERT(
            parse_settings(
                "\xef\xbb\xbf# Mine\r\n\r\n  SESSION_DIR = \"/my data\"  # big disk\r\n"
                "export CHOSEN_EVENTS_0='cpu-clock:250000'\r\nseparate_thread=1\t\r\n"
                "CGROUP= # none\r\nXENIMAGE=none\r\nCALLGRAPH=16\r\nSTACK_SIZE=8k\r\nFREQUENCY=500",
                "rc") == expected);
    }

    void oprofiles_own_file_is_understood() {
        const Settings expected{.recorder = {.capture = {.events = {{"CPU_CLK_UNHALTED", 100000}},
                                                         .ring_samples = 8192,
                                                         .backlog_samples = 65536},
                                             .separation = {.library = true},
                                             .retention = {.max_size = 1U << 30U},
                                             .vmlinux = "/boot/vmlinux",
                                             .images = {"/bin/a,b", "/bin/c"}},
                                .other_keys = {{"KERNEL_RANGE", "c0100000,c0400000"}, {"XENIMAGE", "none"}}};
        CPPUNIT_ASSERT(
            parse_settings("SESSION_DIR=/var/lib/oprofile\nCHOSEN_EVENTS_0=CPU_CLK_UNHALTED:100000:0:1:1\n"
                           "NR_CHOSEN=1\nSEPARATE_LIB=1\nSEPARATE_KERNEL=0\nVMLINUX=/boot/vmlinux\n"
                           "IMAGE_FILTER=/bin/a\\,b,/bin/c\nBUF_SIZE=65536\nCPU_BUF_SIZE=8192\nCALLGRAPH=0\n"
                           "KERNEL_RANGE=c0100000,c0400000\nXENIMAGE=none\n",
                           "rc") == expected);
        CPPUNIT_ASSERT(parse_settings(format_settings(expected), "rc") == expected);
    }

    void each_editors_form_reads_the_same() {
        const std::string clean = "SESSION_DIR=/a b\nSEPARATE_CPU=1\n";
        std::string utf16 = "\xff\xfe";
        for (const char letter : clean) {
            utf16 += {letter, '\0'};
        }
        for (const std::string& text :
             std::vector<std::string>{utf16, "# One\rSESSION_DIR=/a b\rSEPARATE_CPU=1\n",
                                      "SESSION_DIR=/a\\ b;\nSEPARATE_CPU=1; # two",
                                      "SESSION_DIR=\u201c/a b\u201d\nSEPARATE_CPU\u00a0=\u00a01\u00a0\n\x1a",
                                      "export\tSESSION_DIR='/a 'b\n\xef\xbb\xbfSEPARATE_CPU=Yes\n"}) {
            CPPUNIT_ASSERT_MESSAGE(text, parse_settings(text, "rc") == parse_settings(clean, "rc"));
        }
        CPPUNIT_ASSERT_EQUAL(std::string("/a b"), parse_settings(clean, "rc").session_dir);
        CPPUNIT_ASSERT(parse_settings(clean, "rc").recorder.separation.cpu);
    }

    void an_images_size_may_have_a_unit() {
        for (const char* size : {"1024", "1024M", "1g", "1 GiB"}) {
            CPPUNIT_ASSERT_EQUAL(std::uint64_t{1} << 30U, image_size_argument("SIZE", size));
        }
        for (const char* size : {"", "4097", "5G", "100k", "-1", "268435456"}) {
            test::assert_contains(test::error_from([&] { std::ignore = image_size_argument("SIZE", size); }),
                                  "number of MiB");
        }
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
             {"nonsense", "FREQUENCY=fast", "CGROUP='open", "SESSION_DIR=~/here", "CHOSEN_EVENTS_0=a:b",
              "VMLINUX=vmlinux", "IMAGE_FILTER=/bin/a,b", "SEPARATE_LIB=2", "CPU_BUF_SIZE=-1"}) {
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
REGISTER_SUITE(SettingsTest);

}  // namespace
}  // namespace op
