#include "pp/waits/critical_path.h"

#include "libop/base/error.h"
#include "pp/profile/family.h"
#include "pp/waits/task_timeline.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>

namespace op {
namespace {

/// Where a path ends, and the earliest time that it can reach.
struct PathEnd {
    TaskId task{};
    WallSpan time;
};

/// When it last did anything. A wait that it was never woken from does not count.
Nanoseconds last_activity(const Profile& profile, const RecordingTimeline& timeline, const Task& task,
                          Nanoseconds end) {
    const std::vector<Span>& waits = timeline.of(task.id).waits;
    const bool is_asleep = !waits.empty() &&
                           state_of(profile.session, waits.back().cause) == TaskState::blocked &&
                           profile.session.causes[waits.back().cause].waker == WakerKind::none;
    return std::min(is_asleep ? waits.back().start : timeline.life_of(task).to, end);
}

std::optional<PathEnd> find_end(const Profile& profile, const RecordingTimeline& timeline,
                                const WallSpan& sampled) {
    const Session& session = profile.session;
    std::optional<PathEnd> best;
    std::pair<bool, Nanoseconds> best_rank;
    for (const Task& task : session.tasks) {
        const WallSpan life = timeline.life_of(task);
        const Task& leader = session.tasks[task.process];
        if (!profile.chosen_tasks[number_of(task.id)] || life.from >= sampled.to || life.to <= sampled.from ||
            !was_followed(profile, task.id)) {
            continue;
        }
        const std::pair rank(is_command(session, leader) && leader.recording == timeline.recording(),
                             last_activity(profile, timeline, task, sampled.to));
        if (!best || rank > best_rank) {
            best = {task.id, {sampled.from, std::min(life.to, sampled.to)}};
            best_rank = rank;
        }
    }
    return best;
}

class PathFinder {
public:
    PathFinder(const Profile& profile, const RecordingTimeline& timeline, const PathEnd& end)
        : profile_(&profile),
          timeline_(&timeline),
          task_(end.task),
          floor_(end.time.from),
          now_(end.time.to) {}

    std::vector<PathStep> walk() {
        while (now_ > floor_ && task_ != TaskId::none) {
            step_back();
        }
        std::ranges::reverse(steps_);
        for (PathStep& step : steps_) {
            if (step.state == TaskState::running) {
                step.functions = sampled_functions(step);
            }
        }
        return std::move(steps_);
    }

private:
    [[nodiscard]] TaskId waker_of(const Span& wait) const {
        const Session& session = profile_->session;
        const TaskId waker = session.contexts[session.causes[wait.cause].context].task;
        return waker != wait.task && was_followed(*profile_, waker) ? waker : TaskId::none;
    }

    /// The task's last wait that began before now, or null.
    [[nodiscard]] const Span* last_wait(TaskId task) const {
        const std::vector<Span>& waits = timeline_->of(task).waits;
        auto next = std::ranges::lower_bound(waits, now_, {}, &Span::start);
        // A task that has just woken another was not waiting for a third, whatever an estimate says.
        if (next != waits.begin() && !next[-1].is_exact && next[-1].end >= now_ && hops_ != 0 &&
            waker_of(next[-1]) != TaskId::none) {
            --next;
        }
        return next != waits.begin() ? &next[-1] : nullptr;
    }

    /// Whether the path goes on in the task that ended `wait`.
    [[nodiscard]] bool leads_to_waker(const Span& wait) const {
        constexpr int max_hops = 8;  // At one moment. Estimated times could make a cycle.
        const TaskId waker = waker_of(wait);
        if (waker == TaskId::none || hops_ >= max_hops ||
            timeline_->life_of(profile_->session.tasks[waker]).from >= now_) {
            return false;
        }
        // A displaced wait ended later than it seems to, perhaps long after what its waker was waiting for.
        const Span* wakers_wait = wait.is_displaced ? last_wait(waker) : nullptr;
        return wakers_wait == nullptr || !wakers_wait->is_exact || wakers_wait->end < now_ ||
               state_of(profile_->session, wakers_wait->cause) == TaskState::runnable;
    }

    void step_back() {
        const Task& task = profile_->session.tasks[task_];
        const Nanoseconds born = timeline_->life_of(task).from;
        const Span* wait = last_wait(task_);
        if (wait == nullptr || wait->end <= born || now_ <= born) {
            add(born, {});
            task_ = task.kind != TaskKind::existing && was_followed(*profile_, task.creator) ? task.creator
                                                                                             : TaskId::none;
            ++hops_;
            return;
        }
        add(wait->end, {});
        if (leads_to_waker(*wait)) {
            task_ = waker_of(*wait);
            ++hops_;
        } else {
            add(std::max(wait->start, born), *wait);
        }
    }

    /// From `start` up to now. `wait` is empty if the task was running.
    void add(Nanoseconds start, const Span& wait) {
        start = std::clamp(start, floor_, now_);
        if (start == now_) {
            return;
        }
        PathStep step{task_, comm_at(now_), state_of(profile_->session, wait.cause), start, now_, wait.cause};
        now_ = start;
        hops_ = 0;
        if (wait.cause != CauseId::none) {
            step.functions = {
                {name_of(*profile_, outside_wrappers(*profile_, wait.asker)), step.end - start}};
        } else if (!steps_.empty() && steps_.back().task == task_ &&
                   steps_.back().state == TaskState::running) {
            steps_.back().start = start;
            return;
        }
        steps_.push_back(std::move(step));
    }

    /// Its last, unless it went on to run another program after that time.
    [[nodiscard]] const std::string& comm_at(Nanoseconds time) const {
        const Task& task = profile_->session.tasks[task_];
        if (task.execs.size() < 2 || task.recording != timeline_->recording()) {
            return task.last_comm;
        }
        const auto next =
            std::ranges::upper_bound(task.execs.begin() + 1, task.execs.end(), time, {}, &TaskExec::time);
        return next == task.execs.end() ? task.last_comm : next[-1].comm;
    }

    [[nodiscard]] std::vector<FunctionTime> sampled_functions(const PathStep& step) const {
        const std::vector<Span>& all = timeline_->of(step.task).samples;
        std::map<CallId, double> by_call;
        double total = 0;
        for (auto sample = std::ranges::upper_bound(all, step.start, {}, &Span::end);
             sample != all.end() && sample->end <= step.end; ++sample) {
            const auto weight = static_cast<double>(std::max<Nanoseconds>(sample->end - sample->start, 1));
            by_call[sample->asker] += weight;
            total += weight;
        }
        std::map<std::string, double> by_name;
        for (const auto& [call, weight] : by_call) {
            by_name[name_of(*profile_, outside_wrappers(*profile_, call))] += weight;
        }
        std::vector<FunctionTime> functions;
        functions.reserve(by_name.size());
        for (const auto& [name, weight] : by_name) {
            functions.push_back({name, static_cast<Nanoseconds>(weight / total *
                                                                static_cast<double>(step.end - step.start))});
        }
        std::ranges::stable_sort(functions, std::greater(), &FunctionTime::time);
        return functions;
    }

    const Profile* profile_;
    const RecordingTimeline* timeline_;
    TaskId task_;
    Nanoseconds floor_;
    Nanoseconds now_;
    int hops_ = 0;                 ///< From task to task, since time last went back.
    std::vector<PathStep> steps_;  ///< The latest first.
};

}  // namespace

CriticalPath find_critical_path(const Profile& profile) {
    for (auto recording = static_cast<std::uint32_t>(profile.session.recordings.size()); recording-- > 0;) {
        if (!has_waits(profile.session.recordings[recording])) {
            continue;
        }
        const RecordingTimeline timeline(profile, recording);
        for (const WallSpan& sampled : std::views::reverse(timeline.sampled())) {
            if (const std::optional<PathEnd> end = find_end(profile, timeline, sampled)) {
                return {recording, PathFinder(profile, timeline, *end).walk()};
            }
        }
    }
    throw Error("no selected task lived while waits were being sampled",
                "'opreport --tree' lists the tasks. Choose others, or leave the selection out.");
}

}  // namespace op
