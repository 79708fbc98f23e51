// What the recorder holds in memory of a task, from its start until shortly after its exit.
#pragma once

#include "daemon/records/records.h"
#include "daemon/tasks/address_space.h"
#include "libop/format/journal.h"

namespace op {

struct LiveTask;
struct TaskWaits;

struct LiveProcess {
    /// Gives it an empty address space of its own.
    void leave_space() {
        space = std::make_shared<AddressSpace>();
        lender_pid = 0;
    }
    [[nodiscard]] std::uint32_t space_owner() const { return lender_pid != 0 ? lender_pid : pid; }

    std::uint32_t pid = 0;
    std::weak_ptr<LiveTask> leader;
    std::size_t live_threads = 0;
    Nanoseconds born = 0;  ///< On CLOCK_BOOTTIME.
    std::string executable;
    std::string command_line;  ///< Of its last exec, if those are being recorded.
    std::shared_ptr<AddressSpace> space = std::make_shared<AddressSpace>();  ///< Shared under CLONE_VM.
    std::uint32_t lender_pid = 0;  ///< Of the process that `space` belongs to, if that is another.

    /// When `space` was last known to be complete. Empty if it has to be read from /proc.
    std::optional<Nanoseconds> complete_at;
    bool lost_mappings = false;      ///< Records were lost, and /proc could not make up for them.
    Nanoseconds program_began = 0;   ///< 0 if its exec was not seen.
    Nanoseconds next_maps_read = 0;  ///< Limits how often an unmapped address is looked up in /proc.
    std::optional<TaskExec> exec_under_way;
    bool awaits_first_mapping = false;  ///< After an exec, that one is the executable.
    bool is_launcher = false;           ///< Still operf's own code, about to exec the command.
    TaskId first_task{};                ///< In the journal.
};

struct LiveTask {
    TaskStart start;  ///< Its id is none until the journal has it. Its time is on the record clock.
    std::uint64_t sequence = 0;  ///< The order in which tasks became known.
    std::shared_ptr<LiveProcess> process;
    std::weak_ptr<LiveTask> creator;
    std::uint32_t tid = 0;
    std::string comm;
    std::string cgroup;
    CgroupId cgroup_id = 0;
    ContextId context{};  ///< Reset when its executable, name or cgroup changes.
    bool exited = false;
    Nanoseconds last_seen = 0;  ///< Its exit, or its last sample after that.
    std::optional<std::uint32_t> wait_status;
    std::shared_ptr<TaskWaits> waits;  ///< With --wall.

    [[nodiscard]] bool in_journal() const { return start.id != TaskId::none; }
};

}  // namespace op
