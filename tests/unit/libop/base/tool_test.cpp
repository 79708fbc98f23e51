#include "libop/base/tool.h"

#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "tests/unit/support.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <array>
#include <cstdio>

namespace op {
namespace {

using namespace std::string_literals;

/// Runs `body` as "optest one two" in a child whose standard output is full.
/// Returns its standard error, then its exit status.
std::string outcome_of(int (*body)(const Arguments&)) {
    test::ScratchFolder scratch;
    const std::string errors = scratch.write("errors", "");
    (void)std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
        dup2(open("/dev/full", O_WRONLY), STDOUT_FILENO);
        dup2(open(errors.c_str(), O_WRONLY), STDERR_FILENO);
        std::array words{"/any/path"s, "one"s, "two"s};
        std::array argv{words[0].data(), words[1].data(), words[2].data()};
        _exit(run_tool("optest", static_cast<int>(argv.size()), argv.data(), body));
    }
    int status = 0;
    CPPUNIT_ASSERT_EQUAL(child, waitpid(child, &status, 0));
    CPPUNIT_ASSERT(WIFEXITED(status));
    return read_file(errors).value_or("") + std::to_string(WEXITSTATUS(status));
}

class ToolTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(ToolTest);
    CPPUNIT_TEST(the_body_gets_the_arguments_and_gives_the_status);
    CPPUNIT_TEST(an_error_is_its_cause_then_its_cure);
    CPPUNIT_TEST(a_name_in_a_cause_cannot_add_a_line);
    CPPUNIT_TEST(any_other_exception_is_printed_too);
    CPPUNIT_TEST(lost_output_is_a_failure);
    CPPUNIT_TEST(an_os_error_has_the_usual_cure_unless_given_one);
    CPPUNIT_TEST_SUITE_END();

    void the_body_gets_the_arguments_and_gives_the_status() {
        const auto body = [](const Arguments& arguments) {
            notice(join(arguments, "+"));
            return 7;
        };
        CPPUNIT_ASSERT_EQUAL("optest: one+two\n7"s, outcome_of(body));
    }

    void an_error_is_its_cause_then_its_cure() {
        const auto body = [](const Arguments&) -> int { throw Error("it broke", "Do this.\nOr that."); };
        CPPUNIT_ASSERT_EQUAL("optest: it broke\n  Do this.\n  Or that.\n1"s, outcome_of(body));
    }

    void a_name_in_a_cause_cannot_add_a_line() {
        const auto body = [](const Arguments&) -> int { throw Error("no file a\n\x1b[2J"); };
        CPPUNIT_ASSERT_EQUAL("optest: no file a\\x0a\\x1b[2J\n1"s, outcome_of(body));
    }

    void any_other_exception_is_printed_too() {
        const auto body = [](const Arguments&) -> int { throw std::logic_error("a bug"); };
        CPPUNIT_ASSERT_EQUAL("optest: a bug\n1"s, outcome_of(body));
    }

    void lost_output_is_a_failure() {
        const std::string outcome = outcome_of([](const Arguments&) {
            std::puts("a report");
            return 0;
        });
        test::assert_contains(outcome, "cannot write to standard output: No space left on device");
        CPPUNIT_ASSERT(outcome.ends_with("\n1"));
    }

    void an_os_error_has_the_usual_cure_unless_given_one() {
        const Error usual = os_error("cannot read x", EACCES);
        CPPUNIT_ASSERT_EQUAL("cannot read x: Permission denied"s, std::string(usual.what()));
        CPPUNIT_ASSERT_EQUAL(EACCES, usual.error_number());
        test::assert_contains(usual.cure(), "permissions");
        CPPUNIT_ASSERT_EQUAL("Run as root."s, os_error("cannot read x", EACCES, "Run as root.").cure());
    }
};
REGISTER_SUITE(ToolTest);

}  // namespace
}  // namespace op
