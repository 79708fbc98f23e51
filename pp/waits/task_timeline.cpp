#include "pp/waits/task_timeline.h"

#include "libop/session/wall_span.h"

#include <algorithm>
#include <deque>
#include <ranges>

namespace op {
namespace {

/// The recorder stores an open wait's part in each window, and only the last part has its waker.
std::vector<Span> with_parts_joined(const std::vector<Span>& parts, const Session& session) {
    std::vector<Span> waits;
    for (Span part : parts) {
        if (!waits.empty() && waits.back().is_exact && part.is_exact && waits.back().end == part.start) {
            const WaitCause& earlier = session.causes[waits.back().cause];
            const bool is_same_state =
                (earlier.reason == WaitReason::cpu) == (session.causes[part.cause].reason == WaitReason::cpu);
            if (earlier.waker == WakerKind::none && is_same_state) {
                part.start = waits.back().start;
                waits.pop_back();
            }
        }
        waits.push_back(part);
    }
    return waits;
}

/// A sampled wait has the length of all the short ones since the last sample. It takes the free time before
/// its end, which may lie in pieces between exact waits.
std::vector<Span> without_overlaps(const std::vector<Span>& waits) {
    std::vector<Span> placed;  // The latest first.
    std::deque<Span> unplaced;
    Nanoseconds limit = end_of_time;
    const auto place = [&](Span wait, Nanoseconds start) {
        wait.end = limit;
        wait.start = limit = std::min(start, limit);
        if (wait.start < wait.end) {
            placed.push_back(wait);
        }
        return wait.end - wait.start;
    };
    const auto fill_back_to = [&](Nanoseconds floor) {
        while (!unplaced.empty() && limit > floor) {
            Span& wait = unplaced.front();
            wait.end -= place(wait, limit - std::min(limit - floor, wait.end - wait.start));
            if (wait.start == wait.end) {
                unplaced.pop_front();
            }
        }
        limit = std::min(limit, floor);
    };
    for (const Span& wait : std::views::reverse(waits)) {
        fill_back_to(wait.end);
        if (wait.is_exact) {
            place(wait, wait.start);
            for (auto rest = unplaced.rbegin(); rest != unplaced.rend() && !rest->is_displaced; ++rest) {
                rest->is_displaced = true;
            }
        } else {
            unplaced.push_back(wait);
        }
    }
    fill_back_to(0);
    std::ranges::reverse(placed);
    return placed;
}

Nanoseconds overlap(const WallSpan& one, const std::vector<WallSpan>& others) {
    Nanoseconds total = 0;
    for (const WallSpan& other : others) {
        const Nanoseconds from = std::max(one.from, other.from);
        total += std::max(from, std::min(one.to, other.to)) - from;
    }
    return total;
}

WallSpan extent_of(const TaskTimeline& task) {
    WallSpan extent{end_of_time, 0};
    for (const std::vector<Span>* spans : {&task.waits, &task.samples}) {
        if (!spans->empty()) {
            extent = {std::min(extent.from, spans->front().start), std::max(extent.to, spans->back().end)};
        }
    }
    return extent;
}

}  // namespace

bool was_followed(const Profile& profile, TaskId task) {
    return task != TaskId::none && profile.waits.task_times[number_of(task)].total() != 0;
}

RecordingTimeline::RecordingTimeline(const Profile& profile, std::uint32_t recording)
    : session_(&profile.session), recording_(recording) {
    for (const Span& span : profile.waits.spans) {
        if (span.recording == recording) {
            TaskTimeline& task = tasks_[span.task];
            (span.cause == CauseId::none ? task.samples : task.waits).push_back(span);
        }
    }
    for (auto& [id, task] : tasks_) {
        std::ranges::sort(task.samples, {}, &Span::end);
        std::ranges::sort(task.waits, {}, &Span::end);
        task.waits = without_overlaps(with_parts_joined(task.waits, profile.session));
    }
    for (const WindowSpan& window : profile.session.recordings[recording].windows) {
        if (window.was_sampling) {
            sampled_.push_back({window.start, later_by(window.start, window.length)});
        }
    }
    sampled_ = joined(std::move(sampled_), 0);
    for (const auto& [id, task] : tasks_) {
        // Far more than the totals can lag.
        const Nanoseconds sampled_life = overlap(life_of(profile.session.tasks[id]), sampled_);
        if (profile.waits.task_times[number_of(id)].total() + sampled_life / 20 + 50 * millisecond <
            sampled_life) {
            visits_[id] = extent_of(task);
        }
    }
}

const TaskTimeline& RecordingTimeline::of(TaskId task) const {
    static const TaskTimeline none;
    const auto found = tasks_.find(task);
    return found != tasks_.end() ? found->second : none;
}

WallSpan RecordingTimeline::life_of(const Task& task) const {
    if (const auto visit = visits_.find(task.id); visit != visits_.end()) {
        return visit->second;
    }
    // Its times count from the recording that first saw it.
    const Nanoseconds ours = session_->recordings[recording_].start_wall_time;
    const Nanoseconds theirs = session_->recordings[task.recording].start_wall_time;
    const auto converted = [&](Nanoseconds age) { return std::max(later_by(theirs, age), ours) - ours; };
    return {converted(task.time), task.exit ? converted(task.exit->time) : end_of_time};
}

}  // namespace op
