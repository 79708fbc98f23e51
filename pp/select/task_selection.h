// The part of a specification that chooses by task: tgid:, tid:, subtree:, comm: and cgroup:.
#pragma once

#include "libop/session/session.h"
#include "pp/select/specification.h"

namespace op {

class TaskSelection {
public:
    TaskSelection(const Specification& specification, const Session& session);

    /// Tests its ids and ancestry. Its comm and cgroup can change, so those are tested by context.
    [[nodiscard]] bool keeps(TaskId task) const { return tasks_[number_of(task)]; }
    [[nodiscard]] bool keeps(const Context& context) const;

private:
    const Specification* specification_;
    std::vector<bool> tasks_;
};

/// Whether a word of cgroup: matches that cgroup, or one above it.
[[nodiscard]] bool matches_cgroup(std::string word, const std::string& cgroup);

/// Whether a list of numbers is empty or holds this one.
[[nodiscard]] bool allows(const std::vector<std::uint64_t>& numbers, std::uint64_t number);

}  // namespace op
