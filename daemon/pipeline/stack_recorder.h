// Turns the stack copy of a sample into one stored stack: the kernel's frames, then the user's.
#pragma once

#include "daemon/kernel/kernel_space.h"
#include "daemon/pipeline/stack_table.h"
#include "daemon/records/records.h"

namespace op {

class SessionTables;

class StackRecorder {
public:
    /// `depth` counts the sampled frame too.
    StackRecorder(std::uint32_t depth, KernelSpace& kernel, SessionTables& tables)
        : depth_(depth), kernel_(&kernel), tables_(&tables) {}

    struct Task {
        CodeMap* code = nullptr;  ///< Null if the task is unknown.
        bool is_in_exec = false;  ///< Its registers are the old program's, and its mappings the new one's.
    };

    /// Counts the stack as whole or as truncated.
    StackId record(const Sample& sample, const Task& task, Counters& counters);

    /// Begins a recording: everything will be described afresh.
    void restart();
    /// The same between two windows, under new ids.
    void forget();
    [[nodiscard]] std::vector<StackFrame> take_frames() { return table_.take_frames(); }

private:
    WalkEnd walk(const Sample& sample, const Task& task);
    /// Returns where the outermost of them lies.
    KernelEntry add_kernel_frames(const Sample& sample);

    std::uint32_t depth_;
    KernelSpace* kernel_;
    SessionTables* tables_;
    Unwinder unwinder_;
    StackTable table_;
    std::vector<WalkedFrame> frames_;  ///< The sampled one is first.
};

}  // namespace op
