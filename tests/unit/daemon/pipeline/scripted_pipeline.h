// A pipeline that is fed by a test instead of a kernel.
#pragma once

#include "daemon/host/live_host.h"
#include "daemon/pipeline/pipeline.h"

namespace op::test {

inline constexpr std::uint64_t fork_flags = 0x1200000;
inline constexpr std::uint64_t vfork_flags = 0x4100;
inline constexpr std::uint64_t thread_flags = 0x3d0f00;
inline constexpr std::uint64_t code_address = 0x400000;
inline constexpr std::uint64_t kernel_address = 0xffffffff81000000;
inline constexpr std::uint64_t idle_address = 0xffffffff81000f00;

/// Its processes are made up. Its files are the real ones.
class ScriptedHost : public LiveHost {
public:
    ScriptedHost();

    std::vector<TaskRef> list_tasks() override { return {}; }
    std::optional<ProcessSnapshot> read_process(std::uint32_t pid) override;
    ProcessSnapshot read_mappings(TaskRef task) override;
    std::string read_command_line(std::uint32_t pid) override { return command_lines[pid]; }
    bool shares_memory(TaskRef /*creator*/, std::uint32_t child_pid) override {
        return child_pid == memory_sharer;
    }

    Nanoseconds now = second;
    std::map<std::uint32_t, ProcessSnapshot> processes;
    std::map<std::uint32_t, std::string> command_lines;
    std::uint32_t memory_sharer = 0;
    std::size_t process_reads = 0;
};

/// Process 1, "sh", is running /bin/sh when it begins. Each record is a microsecond after the last.
class ScriptedPipeline {
public:
    explicit ScriptedPipeline(TrackerOptions options = {.has_task_details = true},
                              std::uint32_t stack_depth = 0);

    /// What /proc shows from now on: the program's code is at code_address.
    void show_in_proc(std::uint32_t pid, std::uint32_t parent, const std::string& program);

    void add(decltype(Change::what) change);
    void create(TaskRef creator, TaskRef task, std::uint64_t flags);
    void map(TaskRef task, const std::string& path, std::uint64_t address = code_address);
    void exec(std::uint32_t pid, const std::string& program, std::uint32_t old_tid);
    void exit(TaskRef task, std::uint32_t wait_status = 0);
    void sample(TaskRef task, std::uint64_t address = code_address, const StackCopy* stack = nullptr);
    void wait(Nanoseconds length) { host_.now += length; }
    [[nodiscard]] Nanoseconds now() const { return host_.now; }

    /// Runs all that has been added, and takes the harvest.
    void run();

    /// A line a task: "ID KIND by CREATOR in PROCESS", then each thing that befell it.
    [[nodiscard]] std::string journal();
    /// A line a row: "TASK COMM EXECUTABLE IMAGE SAMPLES", sorted.
    [[nodiscard]] std::string samples();
    /// "NAME COUNT" a line.
    [[nodiscard]] std::string counters();

    [[nodiscard]] ScriptedHost& host() { return host_; }
    [[nodiscard]] Pipeline& pipeline() { return pipeline_; }
    [[nodiscard]] const std::vector<WindowOutput>& windows() const { return windows_; }

private:
    ScriptedHost host_;
    Pipeline pipeline_;
    RecordBatch batch_;
    std::vector<WindowOutput> windows_;
};

}  // namespace op::test
