// What --wall stores besides rows: why a task waited, and what ended the wait.
#pragma once

#include "libop/base/clock.h"
#include "libop/format/ids.h"

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace op {

enum class TaskState : std::uint8_t { running = 0, runnable = 1, blocked = 2 };

inline constexpr std::array task_states{TaskState::running, TaskState::runnable, TaskState::blocked};

/// Also the names of the two events that sample waits.
constexpr std::string_view name_of(TaskState state) {
    constexpr std::array<std::string_view, 3> names{"running", "runnable", "blocked"};
    return names.at(static_cast<std::size_t>(state));
}

/// The time spent in each state.
class TaskTimes {
public:
    Nanoseconds& operator[](TaskState state) { return times_.at(static_cast<std::size_t>(state)); }
    Nanoseconds operator[](TaskState state) const { return times_.at(static_cast<std::size_t>(state)); }

    TaskTimes& operator+=(const TaskTimes& other) {
        for (const TaskState state : task_states) {
            (*this)[state] += other[state];
        }
        return *this;
    }

    [[nodiscard]] Nanoseconds total() const { return times_[0] + times_[1] + times_[2]; }

private:
    std::array<Nanoseconds, 3> times_{};
};

enum class WaitReason : std::uint8_t {
    other = 0,
    lock = 1,
    sleep = 2,
    disk = 3,
    network = 4,
    pipe = 5,
    child = 6,
    poll = 7,
    page_fault = 8,
    cpu = 9,
};

/// One that a later release added is "other".
constexpr std::string_view name_of(WaitReason reason) {
    constexpr std::array<std::string_view, 10> names{"other", "lock",  "sleep", "disk",       "network",
                                                     "pipe",  "child", "poll",  "page-fault", "cpu"};
    const auto index = static_cast<std::size_t>(reason);
    return names.at(index < names.size() ? index : 0);
}

enum class WakerKind : std::uint8_t {
    unknown = 0,
    none = 1,  ///< The wait had not ended yet, or was for a CPU.
    task = 2,
    exit = 3,      ///< A task, by ending.
    outsider = 4,  ///< A task that is not being profiled.
    timer = 5,
    device = 6,
    network = 7,
};

constexpr std::string_view name_of(WakerKind kind) {
    constexpr std::array<std::string_view, 8> names{"unknown",  "none",  "task",   "exit",
                                                    "outsider", "timer", "device", "network"};
    const auto index = static_cast<std::size_t>(kind);
    return names.at(index < names.size() ? index : 0);
}

struct WaitCause {
    CauseId id{};
    WaitReason reason = WaitReason::other;
    WakerKind waker = WakerKind::unknown;
    std::string outsider;  ///< Its name, which is all that is stored of it.
    ContextId context{};   ///< This and the next two are the waker's.
    StackId stack{};
    StackId site{};  ///< The part of `stack` that ends in the function that asked for the wake.

    friend auto operator<=>(const WaitCause&, const WaitCause&) = default;
};

}  // namespace op
