// The text files in which the kernel describes the machine.
#include "daemon/system/cgroup_tree.h"
#include "daemon/system/cpu_meter.h"
#include "daemon/system/proc_scan.h"
#include "libop/events/core_kinds.h"
#include "tests/unit/support.h"

namespace op {
namespace {

class KernelTextTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(KernelTextTest);
    CPPUNIT_TEST(cpu_lists_have_gaps);
    CPPUNIT_TEST(the_v2_tree_is_found_in_a_hybrid_layout);
    CPPUNIT_TEST(a_container_mounts_part_of_the_tree);
    CPPUNIT_TEST(charged_time_leaves_out_idle_and_steal);
    CPPUNIT_TEST(a_task_name_may_look_like_the_fields_after_it);
    CPPUNIT_TEST(only_executable_mappings_are_taken);
    CPPUNIT_TEST_SUITE_END();

    void cpu_lists_have_gaps() {
        CPPUNIT_ASSERT((parse_cpu_list("0-2,5,7-8\n") == std::vector{0, 1, 2, 5, 7, 8}));
    }

    void the_v2_tree_is_found_in_a_hybrid_layout() {
        const CgroupTree tree = parse_cgroup_tree(
                                    "37 36 0:33 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n"
                                    "46 36 0:42 / /mnt/my\\040tree rw shared:9 - cgroup2 none rw\n")
                                    .value_or(CgroupTree{});
        CPPUNIT_ASSERT(tree.directory_of("/a/b") == "/mnt/my tree/a/b");
        CPPUNIT_ASSERT(tree.directory_of("/") == "/mnt/my tree");
        CPPUNIT_ASSERT(tree.name_of("/mnt/my tree") == "/");
        CPPUNIT_ASSERT(!tree.name_of("/mnt/my tree2"));
    }

    void a_container_mounts_part_of_the_tree() {
        const CgroupTree tree{"/sys/fs/cgroup", "/pod"};
        CPPUNIT_ASSERT(tree.directory_of("/pod/app") == "/sys/fs/cgroup/app");
        CPPUNIT_ASSERT(tree.name_of("/sys/fs/cgroup/app") == "/pod/app");
        CPPUNIT_ASSERT(!tree.directory_of("/pod2"));
    }

    void charged_time_leaves_out_idle_and_steal() {
        const CpuTime machine =
            parse_machine_cpu_time("cpu  1 2 4 8 16 32 64 128 0 0\ncpu0 1", 10).value_or(CpuTime{});
        CPPUNIT_ASSERT(machine.user == 30 && machine.system == 1000);
        const CpuTime cgroup =
            parse_cgroup_cpu_time("usage_usec 12\nuser_usec 5\nsystem_usec 7\n").value_or(CpuTime{});
        CPPUNIT_ASSERT(cgroup.user == 5000 && cgroup.system == 7000);
    }

    void a_task_name_may_look_like_the_fields_after_it() {
        const TaskStat stat =
            parse_task_stat("7 (a) Z 1\n(b) S 42 7 7 0 -1 2129984 0 0 0 0 0 0 0 0 20 0 1 0 555 0 0\n")
                .value_or(TaskStat{});
        CPPUNIT_ASSERT_EQUAL(std::string("a) Z 1\n(b"), stat.comm);
        CPPUNIT_ASSERT(!stat.exited && stat.kernel_thread && stat.parent_pid == 42 &&
                       stat.start_ticks == 555);
    }

    void only_executable_mappings_are_taken() {
        const std::vector<CodeMapped> mappings = parse_maps(
            "1000-2000 r--p 00000000 fe:01 12   /bin/x\n"
            "2000-5000 r-xp 00001000 fe:01 12   /a b\\012c (deleted)\n"
            "7000-8000 rwxp 00000000 00:00 0 \n",
            {1, 2});
        CPPUNIT_ASSERT_EQUAL(std::size_t{2}, mappings.size());
        CPPUNIT_ASSERT_EQUAL(std::string("/a b\nc (deleted)"), mappings[0].path);
        CPPUNIT_ASSERT(mappings[0].end.value == 0x5000 && mappings[0].offset.value == 0x1000 &&
                       mappings[0].device == 0xfe01);
        CPPUNIT_ASSERT(mappings[1].path.empty() && mappings[1].inode == 0);
    }
};
REGISTER_SUITE(KernelTextTest);

}  // namespace
}  // namespace op
