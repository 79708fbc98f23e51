// Each task's waits and CPU samples in order of time. Between its waits, a task is running.
#pragma once

#include "pp/profile/profile.h"

#include <map>
#include <vector>

namespace op {

/// Whether --wall measured any of its time.
[[nodiscard]] bool was_followed(const Profile& profile, TaskId task);

struct TaskTimeline {
    std::vector<Span> waits;  ///< They do not overlap, and the parts of a long one are joined.
    std::vector<Span> samples;
};

/// One recording's. Times count from its start.
class RecordingTimeline {
public:
    /// The query must have asked for spans.
    RecordingTimeline(const Profile& profile, std::uint32_t recording);

    [[nodiscard]] const TaskTimeline& of(TaskId task) const;

    /// When sampling was on, within the span that was read: in order, and apart.
    [[nodiscard]] const std::vector<WallSpan>& sampled() const { return sampled_; }

    /// It starts at 0 for a task that was there before, and has no end for one that did not exit. Of a
    /// task that moved into or out of what was profiled, it is only the part that was seen.
    [[nodiscard]] WallSpan life_of(const Task& task) const;

    [[nodiscard]] std::uint32_t recording() const { return recording_; }

private:
    const Session* session_;
    std::uint32_t recording_;
    std::map<TaskId, TaskTimeline> tasks_;
    std::map<TaskId, WallSpan> visits_;  ///< Of the tasks that moved.
    std::vector<WallSpan> sampled_;
};

}  // namespace op
