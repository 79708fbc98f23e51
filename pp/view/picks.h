// What the user has picked, in terms that outlast a refresh. Ids do not.
#pragma once

#include "pp/view/stack_tree.h"

namespace op {

struct FunctionKey {
    std::string image;
    std::string name;
    /// Only where several have the name. That of a function in pieces depends on which were sampled.
    std::optional<std::uint64_t> address;

    [[nodiscard]] static FunctionKey of(const Profile& profile, const Place& place);
    [[nodiscard]] bool is(const Profile& profile, const Place& place) const;

    friend bool operator==(const FunctionKey&, const FunctionKey&) = default;
};

struct TaskKey {
    Nanoseconds recorded_at = 0;
    Nanoseconds started = 0;
    std::uint32_t tid = 0;
    bool is_thread = false;  ///< Alone, and not with all that it made.

    [[nodiscard]] static TaskKey of(const Session& session, const Task& task, bool is_thread);

    friend bool operator==(const TaskKey&, const TaskKey&) = default;
};

struct Picks {
    std::string event;
    std::optional<TaskKey> task;
    std::string task_label;
    std::string image;

    [[nodiscard]] Choice choice_in(const Profile& profile) const;

    friend bool operator==(const Picks&, const Picks&) = default;
};

}  // namespace op
