// The part of a profile that only --wall records: waits with their causes, and tasks over time.
#pragma once

#include "libop/format/waits.h"
#include "pp/profile/text_table.h"

#include <vector>

namespace op {

enum class CallId : std::uint32_t { none };

struct WaitStack {
    CallId asker{};  ///< The innermost function outside the system's libraries.
    CallId innermost{};
};

struct WaitEntry {
    TaskId task{};
    TextId comm{};
    WaitStack stack;
    CauseId cause{};  ///< In Session::causes.
    Nanoseconds weight = 0;
    TextId host{};           ///< If the query tells hosts apart.
    StackId stored_stack{};  ///< In Session::stacks.
};

/// A wait or, if it has no cause, a CPU sample. Times count from the start of its recording.
struct Span {
    std::uint32_t recording = 0;
    TaskId task{};
    Nanoseconds start = 0;
    Nanoseconds end = 0;
    CallId asker{};
    CauseId cause{};
    bool is_exact = false;      ///< Otherwise it is a sample, and stands for the short waits around its end.
    bool is_displaced = false;  ///< The timeline had no room for it there, and put it before an exact wait.
};

struct WaitProfile {
    // With StackQuery::causes.
    std::vector<WaitEntry> entries;
    /// Who ended the waits that `entries` has as not yet woken, since they went on past their window.
    std::vector<WaitEntry> late_wakes;
    std::vector<Nanoseconds> awaited;  ///< By task id: the waits that it ended, whatever is selected.

    std::vector<Span> spans;  ///< With StackQuery::spans: those of all tasks, whatever is selected.

    std::vector<WaitStack> wakers;      ///< By cause, with either.
    std::vector<TaskTimes> task_times;  ///< By task id, if the query counted tasks.
};

}  // namespace op
