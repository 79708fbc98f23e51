#include "daemon/system/task_memory.h"

#include "tests/unit/daemon/pipeline/scripted_pipeline.h"
#include "tests/unit/support.h"

#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace op::test {
namespace {

using namespace std::string_literals;

std::uint32_t make_zombie() {
    const pid_t child = fork();
    if (child == 0) {
        _exit(0);
    }
    siginfo_t ending{};
    CPPUNIT_ASSERT_EQUAL(0, waitid(P_PID, static_cast<id_t>(child), &ending, WEXITED | WNOWAIT));
    return static_cast<std::uint32_t>(child);
}

class TaskMemoryTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(TaskMemoryTest);
    CPPUNIT_TEST(without_clone_flags_the_kernel_is_asked_who_shares);
    CPPUNIT_TEST(a_process_shares_memory_with_itself_but_not_with_its_parent);
    CPPUNIT_TEST(two_zombies_do_not_share_the_memory_that_they_lack);
    CPPUNIT_TEST_SUITE_END();

    void without_clone_flags_the_kernel_is_asked_who_shares() {
        ScriptedPipeline script(TrackerOptions{});
        script.host().memory_sharer = 3;
        script.add(TaskCreated{{1, 1}, {2, 2}});
        script.add(TaskCreated{{1, 1}, {3, 3}});
        script.map({3, 3}, "/lib/plugin");
        script.sample({1, 1});
        script.sample({2, 2});
        CPPUNIT_ASSERT_EQUAL("1 sh /bin/sh /lib/plugin 1\n2 sh /bin/sh /bin/sh 1\n"s, script.samples());
    }

    void a_process_shares_memory_with_itself_but_not_with_its_parent() {
        const auto self = static_cast<std::uint32_t>(getpid());
        const bool may_ask =
            syscall(SYS_kcmp, self, self, KCMP_FILES, 0, 0) == 0;  // Containers often forbid it.
        CPPUNIT_ASSERT_EQUAL(may_ask, kernel_shows_shared_memory(self, self));
        CPPUNIT_ASSERT(!kernel_shows_shared_memory(static_cast<std::uint32_t>(getppid()), self));
    }

    void two_zombies_do_not_share_the_memory_that_they_lack() {
        CPPUNIT_ASSERT(!kernel_shows_shared_memory(make_zombie(), make_zombie()));
    }
};
REGISTER_SUITE(TaskMemoryTest);

}  // namespace
}  // namespace op::test
