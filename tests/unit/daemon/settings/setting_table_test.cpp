#include "daemon/control/settings_report.h"
#include "daemon/settings/setting_flags.h"
#include "tests/unit/support.h"

namespace op {
namespace {

/// A value other than the default, for each flag that takes one.
std::string example_for(const SettingFlag& flag) {
    if (flag.name == "cgroup" && flag.tools == in_opcontrol) {
        return "none";  // opcontrol looks it up, and there may be no cgroup tree.
    }
    const std::map<std::string, std::string> examples{{"session-dir", "/my data"},
                                                      {"event", "cpu-clock:250000,page-faults"},
                                                      {"events", "cpu-clock:9000"},
                                                      {"separate", "kernel,cpu"},
                                                      {"separate-lib", "1"},
                                                      {"separate-kernel", "1"},
                                                      {"separate-thread", "1"},
                                                      {"separate-cpu", "1"},
                                                      {"vmlinux", "/bin/sh"},
                                                      {"image", "/bin/sh,[a\\,b]"},
                                                      {"buffer-size", "5000"},
                                                      {"cpu-buffer-size", "600"},
                                                      {"callgraph", "16"},
                                                      {"stack-size", "8k"},
                                                      {"frequency", "250"},
                                                      {"cgroup", "/it's mine"},
                                                      {"group", "root"},
                                                      {"driver", "perf"},
                                                      {"nmi-source", "timer"},
                                                      {"on-overflow", "block"},
                                                      {"max-image-size", "1G"},
                                                      {"max-size", "none"},
                                                      {"max-age", "90m"},
                                                      {"coarsen", "30s,2h"},
                                                      {"verbose", "arcs,misc"}};
    CPPUNIT_ASSERT_MESSAGE("no example for --" + flag.name, examples.contains(flag.name));
    return examples.at(flag.name);
}

std::string word_for(const SettingFlag& flag) {
    return "--" + flag.name + (flag.value_name.empty() ? "" : "=" + example_for(flag));
}

GivenSettings parse_flags(Tools tool, const Arguments& arguments) {
    GivenSettings given;
    const Command command{.options = with_setting_flags(tool, given, {}, ""), .takes_operands = false};
    CPPUNIT_ASSERT(parse_command_line(command, arguments));
    return given;
}

/// With stacks, which --stack-size needs, and with --separate=lib, which --separate=kernel implies.
Settings completed(Settings settings) {
    CaptureOptions& capture = settings.recorder.capture;
    if (capture.stack_size != default_stack_size) {
        capture.stack_depth = 16;
    }
    settings.recorder.separation.library |= settings.recorder.separation.kernel;
    return settings;
}

class SettingTableTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(SettingTableTest);
    CPPUNIT_TEST(every_setting_reaches_the_daemon_through_daemonrc);
    CPPUNIT_TEST(every_flag_changes_only_its_own_setting);
    CPPUNIT_TEST(an_empty_value_in_daemonrc_is_the_default);
    CPPUNIT_TEST(a_stack_size_is_not_passed_on_without_stacks);
    CPPUNIT_TEST(status_keeps_its_order);
    CPPUNIT_TEST_SUITE_END();

    void every_setting_reaches_the_daemon_through_daemonrc() {
        for (const Setting& row : setting_table()) {
            bool was_changed = false;
            for (const SettingFlag& flag : row.flags) {
                if (flag.tools == in_operf) {
                    continue;  // operf has no daemon.
                }
                const std::string word = word_for(flag);
                const Tools tool = (flag.tools & in_opcontrol) != 0 ? in_opcontrol : in_oprofiled;
                const Settings wanted = completed(parse_flags(tool, {word}).values);
                was_changed |= row.field.format(wanted) != row.default_value();

                Settings stored = parse_settings(format_settings(wanted), "rc");
                CPPUNIT_ASSERT_MESSAGE(word, stored.recorder.log_topics.empty());
                stored.recorder.log_topics = wanted.recorder.log_topics;
                CPPUNIT_ASSERT_MESSAGE(word, stored == wanted);
                CPPUNIT_ASSERT_MESSAGE(word,
                                       parse_flags(in_oprofiled, daemon_arguments(stored)).values == wanted);
            }
            CPPUNIT_ASSERT_MESSAGE(row.name(), was_changed);
        }
    }

    void every_flag_changes_only_its_own_setting() {
        for (const Setting& row : setting_table()) {
            for (const SettingFlag& flag : row.flags) {
                const GivenSettings given = parse_flags(flag.tools, {word_for(flag)});
                CPPUNIT_ASSERT_MESSAGE(flag.name, given.names == std::set{row.name()});
                Settings copied;
                given.copy_to(copied);
                CPPUNIT_ASSERT_MESSAGE(flag.name, copied == given.values);
            }
        }
    }

    void an_empty_value_in_daemonrc_is_the_default() {
        for (const Setting& row : setting_table()) {
            if (!row.key.empty()) {
                CPPUNIT_ASSERT_MESSAGE(row.key, parse_settings(row.key + "=\n", "rc") == Settings{});
            }
        }
    }

    void a_stack_size_is_not_passed_on_without_stacks() {
        CPPUNIT_ASSERT(daemon_arguments(parse_settings("STACK_SIZE=8k", "rc")).empty());
        CPPUNIT_ASSERT(daemon_arguments(parse_settings("STACK_SIZE=8k\nCALLGRAPH=4", "rc")) ==
                       (Arguments{"--callgraph=4", "--stack-size=8192"}));
    }

    void status_keeps_its_order() {
        const Settings settings = parse_settings(
            "CMDLINE=1\nCOARSEN=none\nMAX_AGE=1d\nMAX_SIZE=2G\nMAX_IMAGE_SIZE=8\nGROUP=adm\n"
            "ON_OVERFLOW=block\nCGROUP=/a\nFREQUENCY=99\nSTACK_SIZE=8k\nCPU_BUF_SIZE=3\nBUF_WATERSHED=2\n"
            "BUF_SIZE=1\nCALLGRAPH=4\nSEPARATE_CPU=1\n",
            "rc");
        CPPUNIT_ASSERT_EQUAL(
            std::string("Separate options: cpu|vmlinux file: none|Image filter: none|Call-graph depth: 4|"
                        "Buffer size: 1|Buffer watershed: 2|CPU buffer size: 3|Stack size: 8192 bytes|"
                        "Frequency: 99 Hz|Cgroup: /a|On overflow: block|Readable by group: adm|"
                        "Images kept: up to 8 MiB each|Max size: 2GiB|Max age: 1d|"
                        "Windows coarsen at: none,none|Command lines: recorded"),
            join(setting_lines(settings), "|"));
    }
};
REGISTER_SUITE(SettingTableTest);

}  // namespace
}  // namespace op
