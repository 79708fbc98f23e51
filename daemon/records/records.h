// The one stream that every driver feeds to the pipeline: samples, and changes to what they mean.
#pragma once

#include "daemon/records/counters.h"
#include "daemon/records/stack_copy.h"
#include "libop/base/address.h"
#include "libop/base/clock.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace op {

struct StackChunk;

/// The clock that records are stamped with. It is monotonic_now() outside a time namespace.
[[nodiscard]] Nanoseconds record_clock_now();

/// On CLOCK_BOOTTIME, which unlike the record clock runs on while the machine sleeps.
[[nodiscard]] inline Nanoseconds boot_time_of(Nanoseconds record_time) {
    return record_time + read_clock(CLOCK_BOOTTIME) - record_clock_now();
}

using CgroupId = std::uint64_t;  ///< In the v2 tree. 0 if unknown.

/// In the recorder's pid namespace. Both are 0 for the idle task, and for a task outside the namespace.
struct TaskRef {
    /// The id of a task that has been reaped but is still on its way out.
    static constexpr std::uint32_t reaped = UINT32_MAX;

    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
};

enum class CpuMode : std::uint8_t { user, kernel, guest };

struct Sample {
    Nanoseconds time = 0;
    RuntimeAddress address;
    std::uint64_t weight = 0;
    CgroupId cgroup = 0;
    TaskRef task;
    std::uint16_t cpu = 0;
    std::uint8_t event = 0;
    CpuMode mode = CpuMode::user;
    std::uint16_t running_tasks = 0;   ///< With --wall: how many profiled tasks were on a CPU. 0 if unknown.
    const StackCopy* stack = nullptr;  ///< If stacks are recorded. Valid until the sample is counted.
};

struct TaskCreated {
    TaskRef creator;
    TaskRef task;
    std::optional<std::uint64_t> clone_flags;  ///< This and all below are unknown to perf's own records.
    std::optional<std::uint32_t> system_call;
    bool kernel_thread = false;
    CgroupId cgroup = 0;
    std::string comm;
};

struct TaskRenamed {
    TaskRef task;
    std::string comm;
};

/// The old program and its mappings are gone. The new one's mappings follow.
struct ExecBegan {
    std::uint32_t pid = 0;
    std::string comm;
};

/// The new program is about to run. Only BPF and the module report this.
struct ExecFinished {
    std::uint32_t pid = 0;
    std::uint32_t old_tid = 0;  ///< 0 if unknown.
    CgroupId cgroup = 0;
    std::string comm;
    std::string command_line;
    bool has_own_root = false;  ///< Its root directory or its mounts are not its parent's.
};

struct TaskExited {
    TaskRef task;
    std::uint16_t cpu = 0;
    std::uint32_t wait_status = 0;
    CgroupId cgroup = 0;
    bool has_own_root = false;
};

/// Perf's EXIT record. It comes at an exit, but also at the exec of a setuid or execute-only program.
struct TaskLeftPerf {
    TaskRef task;
    std::uint16_t cpu = 0;
};

/// Executable memory. The kernel does not report its removal.
struct CodeMapped {
    TaskRef task;
    RuntimeAddress start;
    RuntimeAddress end;
    FileOffset offset;
    std::uint64_t device = 0;
    std::uint64_t inode = 0;       ///< 0 if no file lies behind it.
    std::uint64_t generation = 0;  ///< Of the inode. 0 if unknown.
    std::string path;
    std::string build_id;  ///< Only from `perf record --buildid-mmap`, which gives no inode.
};

/// Some changes are missing, from this one's time on.
struct RecordsLost {
    Nanoseconds until = 0;
};

/// Something that changes what later samples mean.
template <class... OtherKinds>
struct BasicChange {
    Nanoseconds time = 0;
    std::variant<RecordsLost, TaskCreated, TaskRenamed, ExecBegan, ExecFinished, TaskExited, TaskLeftPerf,
                 OtherKinds...>
        what;
};

/// As a driver reports it.
using Change = BasicChange<CodeMapped>;

/// Keeps the stacks of some samples alive.
struct StackChunkRef {
    std::shared_ptr<const StackChunk> chunk;
    Nanoseconds newest = 0;  ///< The time of the last of those samples.
};

/// Frees the capacity that a burst of new tasks left behind.
template <class Record>
void shrink_after_storm(std::vector<Record>& records) {
    constexpr std::size_t usual_capacity = 1024;
    if (records.capacity() > std::max(usual_capacity, 4 * records.size())) {
        records.shrink_to_fit();
    }
}

/// Neither list is in time order.
struct RecordBatch {
    std::vector<Sample> samples;
    std::vector<Change> changes;
    Counters counters;
    Nanoseconds read_at = 0;  ///< Every ring was emptied after this time.
    std::vector<StackChunkRef> stacks;
    std::vector<std::string> python_code;  ///< Each is an opkin_python_code.
    bool has_lost_python_code = false;

    /// For a sample of this time whose stack is in `chunk`.
    void hold(const std::shared_ptr<const StackChunk>& chunk, Nanoseconds time);

    /// Keeps the capacity that a steady flow needs.
    void clear();
};

}  // namespace op
