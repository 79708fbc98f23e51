#include "tests/unit/daemon/pipeline/scripted_pipeline.h"
#include "tests/unit/support.h"

#include <sched.h>

namespace op::test {
namespace {

using namespace std::string_literals;

constexpr TaskRef shell{1, 1};
constexpr TaskRef child{2, 2};

class PipelineTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(PipelineTest);
    CPPUNIT_TEST(an_unsampled_thread_still_links_its_creator_to_its_child);
    CPPUNIT_TEST(what_ran_before_an_exec_is_not_charged_to_the_new_program);
    CPPUNIT_TEST(a_fork_copies_the_mappings_and_clone_vm_shares_them);
    CPPUNIT_TEST(a_reused_pid_is_a_new_task);
    CPPUNIT_TEST(a_thread_that_execs_continues_as_the_process);
    CPPUNIT_TEST(threads_keep_their_names_after_the_leader_exits);
    CPPUNIT_TEST(samples_after_an_exit_go_to_the_task_until_it_is_forgotten);
    CPPUNIT_TEST(an_idle_cpus_interrupts_have_a_task_and_unmapped_samples_a_count);
    CPPUNIT_TEST(an_image_is_described_only_once_it_is_sampled);
    CPPUNIT_TEST(without_bpf_threads_are_clones_and_processes_unknown);
    CPPUNIT_TEST(a_setuid_exec_detaches_without_killing);
    CPPUNIT_TEST(a_familys_profile_has_no_stranger);
    CPPUNIT_TEST(without_bpf_a_strangers_samples_are_dropped);
    CPPUNIT_TEST(without_bpf_idling_is_known_by_its_function);
    CPPUNIT_TEST(a_loss_is_blamed_only_for_the_processes_that_it_left_without_mappings);
    CPPUNIT_TEST(after_a_loss_old_mappings_are_not_trusted);
    CPPUNIT_TEST(a_task_whose_creation_was_missed_comes_from_proc);
    CPPUNIT_TEST(proc_is_not_believed_across_an_exec);
    CPPUNIT_TEST(a_new_recording_describes_live_tasks_afresh);
    CPPUNIT_TEST(guessing_at_callers_reads_nothing_from_proc);
    CPPUNIT_TEST(a_command_line_from_proc_goes_to_the_last_exec_alone);
    CPPUNIT_TEST_SUITE_END();

public:
    // Every suite is constructed at the start, and its threads would be there when another forks.
    void setUp() override { script_ = std::make_unique<ScriptedPipeline>(); }
    void tearDown() override { script_.reset(); }

private:
    std::unique_ptr<ScriptedPipeline> script_;

    void an_unsampled_thread_still_links_its_creator_to_its_child() {
        script_->create(shell, {1, 2}, thread_flags);
        script_->create({1, 2}, {1, 3}, thread_flags);
        script_->exit({1, 2});
        script_->sample({1, 3});
        CPPUNIT_ASSERT_EQUAL("1 existing by 0 in 1\n2 clone by 1 in 1, exit 0\n3 clone by 2 in 1\n"s,
                             script_->journal());
        CPPUNIT_ASSERT_EQUAL("3 sh /bin/sh /bin/sh 1\n"s, script_->samples());
    }

    void what_ran_before_an_exec_is_not_charged_to_the_new_program() {
        script_->create(shell, child, vfork_flags);
        script_->sample(child);
        script_->add(ExecBegan{2, "ls"});
        script_->sample(child, kernel_address);
        script_->map(child, "/bin/ls");
        script_->add(ExecFinished{.pid = 2, .old_tid = 2});
        script_->sample(child);
        script_->sample(shell);
        script_->exit(child, 256);
        CPPUNIT_ASSERT_EQUAL(
            "1 sh /bin/sh /bin/sh 1\n2 ls /bin/ls /bin/ls 1\n2 ls /bin/ls kallsyms 1\n2 sh /bin/sh /bin/sh 1\n"s,
            script_->samples());
        CPPUNIT_ASSERT_EQUAL("1 existing by 0 in 1\n2 vfork by 1 in 2, exec ls, exit 256\n"s,
                             script_->journal());
    }

    void a_fork_copies_the_mappings_and_clone_vm_shares_them() {
        script_->create(shell, child, fork_flags);
        script_->create(shell, {3, 3}, CLONE_VM);
        script_->map(shell, "/lib/plugin");
        script_->sample(child);
        script_->sample({3, 3});
        CPPUNIT_ASSERT_EQUAL("2 sh /bin/sh /bin/sh 1\n3 sh /bin/sh /lib/plugin 1\n"s, script_->samples());
        CPPUNIT_ASSERT_EQUAL("1 existing by 0 in 1\n2 fork by 1 in 2\n3 clone by 1 in 3\n"s,
                             script_->journal());
    }

    void a_reused_pid_is_a_new_task() {
        for (const char* program : {"/bin/first", "/bin/second"}) {
            script_->create(shell, child, fork_flags);
            script_->exec(2, program, 2);
            script_->sample(child);
            script_->exit(child);
        }
        CPPUNIT_ASSERT_EQUAL("2 first /bin/first /bin/first 1\n3 second /bin/second /bin/second 1\n"s,
                             script_->samples());
    }

    void a_thread_that_execs_continues_as_the_process() {
        script_->create(shell, {1, 2}, thread_flags);
        script_->exit(shell);
        script_->exec(1, "/bin/ls", 0);
        script_->sample(shell);
        script_->exit(shell, 9);
        CPPUNIT_ASSERT_EQUAL("1 existing by 0 in 1, exit 0\n2 clone by 1 in 1, exec ls, exit 9\n"s,
                             script_->journal());
        CPPUNIT_ASSERT_EQUAL("2 ls /bin/ls /bin/ls 1\n"s, script_->samples());
    }

    void threads_keep_their_names_after_the_leader_exits() {
        script_->create(shell, {1, 2}, thread_flags);
        script_->exit(shell);
        script_->wait(60 * second);
        script_->run();
        script_->add(TaskRenamed{{1, 2}, "survivor"});
        script_->sample({1, 2});
        CPPUNIT_ASSERT_EQUAL("2 survivor /bin/sh /bin/sh 1\n"s, script_->samples());
    }

    void samples_after_an_exit_go_to_the_task_until_it_is_forgotten() {
        script_->create(shell, child, fork_flags);
        script_->exit(child);
        script_->sample(child, kernel_address);
        script_->sample({TaskRef::reaped, TaskRef::reaped}, kernel_address);
        script_->wait(60 * second);
        script_->run();
        script_->sample(child, kernel_address);
        CPPUNIT_ASSERT_EQUAL("0 [unknown]  kallsyms 1\n2 sh /bin/sh kallsyms 2\n"s, script_->samples());
        CPPUNIT_ASSERT_EQUAL("unattributed.task-gone 1\ninferred.reaped-task 1\n"s, script_->counters());
    }

    void an_idle_cpus_interrupts_have_a_task_and_unmapped_samples_a_count() {
        script_->sample({0, 0}, kernel_address);
        script_->sample(shell, code_address + 0x1000);
        CPPUNIT_ASSERT_EQUAL("1 sh /bin/sh [unknown] 1\n2 [interrupts]  kallsyms 1\n"s, script_->samples());
        CPPUNIT_ASSERT_EQUAL("unattributed.unmapped 1\nidle-interrupts.weight 1\n"s, script_->counters());
    }

    void an_image_is_described_only_once_it_is_sampled() {
        script_->map(shell, "/lib/idle", 0x7000);
        script_->sample(shell);
        script_->run();
        const WindowOutput& harvest = script_->windows().back();
        CPPUNIT_ASSERT(harvest.tables.images.size() == 1 && harvest.samples.size() == 1);
        CPPUNIT_ASSERT(harvest.samples[0].file_name.starts_with("sh-"));
    }

    void without_bpf_threads_are_clones_and_processes_unknown() {
        ScriptedPipeline script({.per_task = true});
        script.add(TaskCreated{shell, {1, 5}});
        script.add(TaskCreated{{1, 5}, child});
        script.add(ExecBegan{2, "ls"});
        script.map(child, "/bin/ls");
        script.add(TaskLeftPerf{child});
        CPPUNIT_ASSERT_EQUAL("1 existing by 0 in 1\n2 clone by 1 in 1\n3 unknown by 2 in 3, exec ls, exit\n"s,
                             script.journal());
    }

    void a_setuid_exec_detaches_without_killing() {
        for (const bool per_task : {true, false}) {
            ScriptedPipeline script({.per_task = per_task});
            script.add(ExecBegan{1, "sudo"});
            script.add(TaskLeftPerf{shell});
            if (!per_task) {
                script.map(shell, "/bin/sudo");
            }
            CPPUNIT_ASSERT_EQUAL("1 existing by 0 in 1, exec sudo"s + (per_task ? " detached\n" : "\n"),
                                 script.journal());
            std::string codes;
            for (const Warning& warning : script.windows().back().warnings) {
                codes += warning.code;
            }
            CPPUNIT_ASSERT_EQUAL(per_task ? "detached"s : ""s, codes);
        }
    }

    void a_familys_profile_has_no_stranger() {
        ScriptedPipeline script({.has_task_details = true, .scope = Scope::command});
        script.show_in_proc(7, 0, "/bin/stranger");
        script.create({7, 7}, {8, 8}, fork_flags);
        script.add(ExecFinished{.pid = 7, .old_tid = 7});
        script.exit({7, 7});
        CPPUNIT_ASSERT_EQUAL("1 existing by 0 in 1\n"s, script.journal());

        // Strangers that get the tid of a thread which has just exited, and of a child whose exit was lost.
        script.create(shell, {1, 20}, thread_flags);
        script.exit({1, 20});
        script.create(shell, {21, 21}, fork_flags);
        for (const std::uint32_t pid : {20U, 21U}) {
            script.create({9, 9}, {pid, pid}, fork_flags);
            script.add(ExecFinished{.pid = pid, .old_tid = pid, .comm = "stranger"});
        }
        CPPUNIT_ASSERT_EQUAL(
            "1 existing by 0 in 1\n2 clone by 1 in 1, exit 0\n3 fork by 1 in 3, exit inferred\n"s,
            script.journal());
    }

    void without_bpf_a_strangers_samples_are_dropped() {
        ScriptedPipeline script({.scope = Scope::command});
        script.show_in_proc(7, 0, "/bin/stranger");
        script.sample({7, 7});
        script.add(TaskCreated{shell, child});
        script.sample(child);
        script.add(TaskLeftPerf{child});
        script.sample(child, kernel_address);
        script.add(TaskCreated{{7, 7}, child});
        script.show_in_proc(2, 7, "/bin/stranger");
        script.sample(child);
        script.sample(child, kernel_address);
        CPPUNIT_ASSERT_EQUAL("2 sh /bin/sh /bin/sh 1\n2 sh /bin/sh kallsyms 1\n"s, script.samples());
        CPPUNIT_ASSERT_EQUAL(""s, script.counters());
    }

    void without_bpf_idling_is_known_by_its_function() {
        ScriptedPipeline script(TrackerOptions{});
        script.sample({0, 0}, idle_address - 1);
        script.sample({0, 0}, idle_address);
        script.sample({0, 0}, idle_address + 0xff);
        CPPUNIT_ASSERT_EQUAL("2 [interrupts]  kallsyms 1\n"s, script.samples());
    }

    void a_loss_is_blamed_only_for_the_processes_that_it_left_without_mappings() {
        script_->create(shell, child, fork_flags);  // /proc will show the shell, but not this.
        script_->add(RecordsLost{script_->now() + millisecond});
        script_->wait(second);
        script_->sample(child);
        script_->sample(shell, code_address + 0x1000);
        script_->exec(2, "/bin/ls", 2);
        script_->sample(child, code_address + 0x1000);
        CPPUNIT_ASSERT_EQUAL("unattributed.unmapped 2\nunattributed.records-lost 1\n"s, script_->counters());
    }

    void after_a_loss_old_mappings_are_not_trusted() {
        script_->create(shell, child, fork_flags);
        script_->create(shell, {3, 3}, fork_flags);
        script_->add(RecordsLost{script_->now() + millisecond});
        script_->show_in_proc(2, 1, "/bin/other");  // Its exec was lost. Process 3 has gone.
        script_->sample(shell);
        script_->sample(child);
        script_->wait(millisecond);
        script_->sample(child);
        script_->sample({3, 3});
        CPPUNIT_ASSERT_EQUAL(
            "1 sh /bin/sh /bin/sh 1\n2 other /bin/other /bin/other 1\n2 other /bin/other [unknown] 1\n3 sh /bin/sh [unknown] 1\n"s,
            script_->samples());
        CPPUNIT_ASSERT_EQUAL("unattributed.records-lost 2\n"s, script_->counters());
    }

    void a_task_whose_creation_was_missed_comes_from_proc() {
        script_->show_in_proc(2, 1, "/bin/missed");
        script_->sample(child);
        CPPUNIT_ASSERT_EQUAL("1 existing by 0 in 1\n2 unknown by 1 in 2 inferred\n"s, script_->journal());
        CPPUNIT_ASSERT_EQUAL("2 missed /bin/missed /bin/missed 1\n"s, script_->samples());
    }

    void proc_is_not_believed_across_an_exec() {
        script_->show_in_proc(2, 1, "/bin/later");
        script_->sample(child);
        script_->exec(2, "/bin/later", 2);
        CPPUNIT_ASSERT_EQUAL("2 later  [unknown] 1\n"s, script_->samples());
    }

    void guessing_at_callers_reads_nothing_from_proc() {
        constexpr std::uint64_t generated = 0x7000;
        const std::array<std::uint64_t, 3> words{0x5555000, 0, 0x6666000};  // Pointers to the heap.
        StackCopy stack{.abi = UserAbi::x86_64, .user_bytes = std::as_bytes(std::span(words))};
        stack.registers[reg::program_counter] = generated;
        stack.registers[reg::stack_pointer] = 0x9000;
        stack.registers[reg::frame_pointer] = 0x9008;

        ScriptedPipeline script({.has_task_details = true}, 16);
        script.add(CodeMapped{shell, {generated}, {generated + 0x1000}});
        script.host().process_reads = 0;
        for (int sample = 0; sample < 5; ++sample) {
            script.wait(second);
            script.sample(shell, generated, &stack);
        }
        CPPUNIT_ASSERT_EQUAL("truncated.no-unwind-data 5\n"s, script.counters());
        CPPUNIT_ASSERT_EQUAL(std::size_t{0}, script.host().process_reads);
    }

    void a_command_line_from_proc_goes_to_the_last_exec_alone() {
        ScriptedPipeline script({.command_lines = true});
        script.host().command_lines[1] = "ls -l";
        for (const char* program : {"env", "ls"}) {
            script.add(ExecBegan{1, program});
            script.map(shell, "/bin/"s + program);
        }
        script.run();
        const std::vector<TaskExec>& execs = script.windows().back().journal.execs;
        CPPUNIT_ASSERT_EQUAL(std::size_t{2}, execs.size());
        CPPUNIT_ASSERT_EQUAL("|ls -l"s, execs[0].command_line + "|" + execs[1].command_line);
    }

    void a_new_recording_describes_live_tasks_afresh() {
        script_->create(shell, child, fork_flags);
        script_->create(shell, {3, 3}, fork_flags);
        script_->exit(child);
        script_->sample({3, 3});
        script_->run();
        script_->wait(second);
        script_->pipeline().begin_recording(script_->now());
        script_->sample({3, 3});
        script_->run();
        const WindowOutput& harvest = script_->windows().back();
        CPPUNIT_ASSERT_EQUAL(std::size_t{2}, harvest.journal.starts.size());
        const TaskStart& survivor = harvest.journal.starts[1];
        CPPUNIT_ASSERT(survivor.kind == TaskKind::existing && survivor.pid == 3 &&
                       survivor.creator == TaskId{1});
        CPPUNIT_ASSERT(harvest.tables.images.size() == 1 &&
                       harvest.tables.contexts.at(0).task == survivor.id);
    }
};
REGISTER_SUITE(PipelineTest);

}  // namespace
}  // namespace op::test
