#include "pp/export/page_lanes.h"

#include "libop/base/error.h"
#include "libop/session/wall_span.h"
#include "pp/waits/critical_path.h"
#include "pp/waits/task_timeline.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

/// Of waits, and of steps: a few megabytes each.
constexpr std::size_t max_lane_stretches = 100'000;

/// Where one recording's times are on the page's axis.
class LaneAxis {
public:
    LaneAxis(const StoredRecording& recording, Nanoseconds start)
        : windows_(recording.windows), edges_{start} {
        std::ranges::sort(windows_, {}, &WindowSpan::start);
        for (const WindowSpan& window : windows_) {
            edges_.push_back(later_by(edges_.back(), window.length));
        }
    }

    [[nodiscard]] Nanoseconds start() const { return edges_.front(); }
    [[nodiscard]] Nanoseconds end() const { return edges_.back(); }

    /// A time outside the windows is at the nearest edge.
    [[nodiscard]] Nanoseconds at(Nanoseconds time) const {
        const auto next = std::ranges::upper_bound(windows_, time, {}, &WindowSpan::start);
        if (next == windows_.begin()) {
            return start();
        }
        const auto index = static_cast<std::size_t>(next - windows_.begin()) - 1;
        return later_by(edges_[index], std::min(time - windows_[index].start, windows_[index].length));
    }

private:
    std::vector<WindowSpan> windows_;
    std::vector<Nanoseconds> edges_;
};

LaneStretch stretch_in(TaskState state, TaskId task, Nanoseconds start, Nanoseconds end) {
    return {task, start, end, state == TaskState::runnable ? end - start : 0,
            state == TaskState::blocked ? end - start : 0};
}

/// Joins ever longer runs of neighbours until few enough are left. The time in each state stays exact.
void coarsen_stretches(std::vector<LaneStretch>& stretches, bool across_tasks, Nanoseconds whole) {
    for (Nanoseconds grain = millisecond; stretches.size() > max_lane_stretches && grain < whole;
         grain = later_by(grain, grain)) {
        std::vector<LaneStretch> fewer;
        for (const LaneStretch& next : stretches) {
            if (fewer.empty() || (!across_tasks && fewer.back().task != next.task) ||
                next.end - fewer.back().start > grain) {
                fewer.push_back(next);
                continue;
            }
            LaneStretch& last = fewer.back();
            last.task = last.task == next.task ? last.task : TaskId::none;
            last.note = last.note == next.note ? last.note : TextId::none;
            last.end = next.end;
            last.runnable += next.runnable;
            last.blocked += next.blocked;
        }
        stretches = std::move(fewer);
    }
}

class LaneBuilder {
public:
    explicit LaneBuilder(const Profile& profile) : profile_(&profile), session_(&profile.session) {
        for (const StoredRecording& recording : session_->recordings) {
            axes_.emplace_back(recording, axes_.empty() ? 0 : axes_.back().end());
        }
    }

    PageLanes build() {
        if (session_->fleet) {
            return {};
        }
        const std::vector<Nanoseconds> sampled_until = last_samples();
        for (std::uint32_t index = 0; index < axes_.size(); ++index) {
            const RecordingTimeline timeline(*profile_, index);
            for (const Task& task : session_->tasks) {
                // Another recording may have followed other tasks.
                const bool was_recorded =
                    task.recording == index || !timeline.of(task.id).waits.empty() ||
                    (task.recording < index && sampled_until[number_of(task.id)] > axes_[index].start());
                if (was_recorded && is_chosen(task.id)) {
                    add_life(task, timeline);
                }
            }
        }
        if (std::ranges::any_of(lanes_.lives, &LaneLife::has_states)) {
            add_path();
            std::ranges::stable_sort(lanes_.waits, {}, &LaneStretch::task);
            coarsen_stretches(lanes_.waits, false, axes_.back().end());
            coarsen_stretches(lanes_.path, true, axes_.back().end());
        }
        return std::move(lanes_);
    }

private:
    [[nodiscard]] bool is_chosen(TaskId task) const { return profile_->chosen_tasks[number_of(task)]; }

    /// By task id: the end of the last slot in which it has samples.
    [[nodiscard]] std::vector<Nanoseconds> last_samples() const {
        std::vector<Nanoseconds> ends;
        ends.reserve(profile_->slots.size());
        for (const TimeSlot& slot : profile_->slots) {
            ends.push_back(later_by(ends.empty() ? 0 : ends.back(), slot.length));
        }
        std::vector<Nanoseconds> until(session_->tasks.id_limit());
        for (const StackEntry& stack : profile_->stacks) {
            Nanoseconds& time = until[number_of(profile_->owners[stack.owner].task)];
            time = std::max(time, ends[stack.slot]);
        }
        return until;
    }

    void add_life(const Task& task, const RecordingTimeline& timeline) {
        const LaneAxis& axis = axes_[timeline.recording()];
        if (task.folded != 0) {  // It stands for many, which lived at any time.
            lanes_.lives.push_back({task.id, axis.start(), axis.end()});
            return;
        }
        const WallSpan life = timeline.life_of(task);
        const bool has_states =
            has_waits(session_->recordings[timeline.recording()]) && was_followed(*profile_, task.id);
        // Nothing is known of the time in which sampling was off.
        for (const WallSpan& sampled : timeline.sampled()) {
            const LaneLife part{task.id, axis.at(std::max(life.from, sampled.from)),
                                axis.at(std::min(life.to, sampled.to)), has_states};
            if (part.start < part.end) {
                lanes_.lives.push_back(part);
                add_waits(timeline.of(task.id).waits, sampled, part, axis);
            }
        }
    }

    void add_waits(const std::vector<Span>& waits, const WallSpan& sampled, const LaneLife& life,
                   const LaneAxis& axis) {
        for (auto wait = std::ranges::upper_bound(waits, sampled.from, {}, &Span::end);
             wait != waits.end() && wait->start < sampled.to; ++wait) {
            const Nanoseconds start = std::max(axis.at(wait->start), life.start);
            const Nanoseconds end = std::min(axis.at(wait->end), life.end);
            if (start < end) {
                lanes_.waits.push_back(stretch_in(state_of(*session_, wait->cause), life.task, start, end));
                lanes_.waits.back().note = note_on(*wait);
            }
        }
    }

    void add_path() {
        CriticalPath path;
        try {
            path = find_critical_path(*profile_);
        } catch (const Error&) {
            return;  // No selected task lived while waits were sampled.
        }
        const LaneAxis& axis = axes_[path.recording];
        for (const PathStep& step : path.steps) {
            const Nanoseconds start = axis.at(step.start);
            LaneStretch stretch = stretch_in(step.state, {}, start, std::max(start, axis.at(step.end)));
            if (is_chosen(step.task)) {
                stretch.task = step.task;
                stretch.note = lanes_.notes.add(
                    note_text(step.functions.empty() ? "" : step.functions.front().symbol, step.cause));
            }
            lanes_.path.push_back(stretch);
        }
    }

    TextId note_on(const Span& wait) {
        const auto [known, is_new] = wait_notes_.try_emplace({wait.asker, wait.cause, wait.is_exact});
        if (is_new) {
            known->second = lanes_.notes.add(
                note_text(name_of(*profile_, outside_wrappers(*profile_, wait.asker)), wait.cause) +
                (wait.is_exact ? "" : " (estimated from a sample of short waits)"));
        }
        return known->second;
    }

    /// "in take_lock (lock), woken by holder in release_lock"
    [[nodiscard]] std::string note_text(const std::string& function, CauseId id) const {
        std::string text = function.empty() ? "" : "in " + function;
        if (state_of(*session_, id) != TaskState::blocked) {
            return text;
        }
        const WaitCause& cause = session_->causes[id];
        text += fmt::format(" ({})", name_of(cause.reason));
        if (cause.waker == WakerKind::none) {
            return text;
        }
        const bool is_left_out = (cause.waker == WakerKind::task || cause.waker == WakerKind::exit) &&
                                 !is_chosen(session_->contexts[cause.context].task);
        return text + ", woken by " + (is_left_out ? "another task" : waker_of(*profile_, id).text());
    }

    const Profile* profile_;
    const Session* session_;
    std::vector<LaneAxis> axes_;  ///< By recording.
    std::map<std::tuple<CallId, CauseId, bool>, TextId> wait_notes_;
    PageLanes lanes_;
};

}  // namespace

PageLanes page_lanes_of(const Profile& profile) {
    return LaneBuilder(profile).build();
}

}  // namespace op
