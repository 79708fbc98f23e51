// Tasks over time in the trace-event format, for Perfetto and the Firefox Profiler.
#include "libop/session/hosts.h"
#include "libop/session/wall_span.h"
#include "pp/export/export_parts.h"
#include "pp/export/exports.h"
#include "pp/output/json_writer.h"
#include "pp/profile/family.h"
#include "pp/waits/task_timeline.h"
#include "pp/waits/wait_names.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

class TraceWriter {
public:
    TraceWriter(const Profile& profile, const ReportOptions& options, Output& output)
        : profile_(&profile), session_(&profile.session), commands_(profile, options), json_(output) {}

    void write() {
        json_.object([&] {
            json_.array("traceEvents", [&] {
                write_names();
                const Nanoseconds first =
                    std::ranges::min(session_->recordings, {}, &Recording::start_wall_time).start_wall_time;
                for (std::uint32_t index = 0; index < session_->recordings.size(); ++index) {
                    origin_ = session_->recordings[index].start_wall_time - first;
                    write_recording(RecordingTimeline(*profile_, index));
                }
            });
            json_.member("displayTimeUnit", "ms");
            json_.object("otherData", [&] {
                json_.member("title", profile_title(*session_));
                json_.member("remarks", profile_remarks(*profile_));
            });
        });
    }

private:
    [[nodiscard]] bool is_shown(TaskId task) const {
        return task != TaskId::none && profile_->chosen_tasks[number_of(task)];
    }

    [[nodiscard]] const std::string& host_of(TaskId task) const {
        return session_->recordings[session_->tasks[task].recording].host;
    }

    template <class Fill>
    void event(std::string_view phase, std::string_view category, std::string_view name, TaskId task,
               Nanoseconds time, Fill fill) {
        constexpr std::uint32_t past_all_pids = 1U << 23U;  // For folded tasks, which have no number.
        const TaskId process = session_->tasks[task].process;
        json_.object([&] {
            json_.member("ph", phase);
            json_.member("cat", category);
            json_.member("name", name);
            // Hosts have the same pids, so only the first keeps its own.
            const bool keeps_pids = host_of(task) == session_->recordings.front().host;
            const auto number = [&](std::optional<std::uint32_t> own, TaskId id) {
                return keeps_pids && own ? *own : past_all_pids + number_of(id);
            };
            json_.member("pid", number(pid_of(*session_, task), process));
            json_.member("tid", number(tid_of(*session_, task), task));
            json_.member("ts", microseconds(origin_ + time));
            fill();
        });
    }

    /// Whole ones, since with fractions a viewer's rounding can make neighbours overlap.
    static std::uint64_t microseconds(Nanoseconds time) { return time / microsecond; }

    template <class Fill>
    void slice(std::string_view category, std::string_view name, TaskId task, const WallSpan& time,
               Fill fill_args) {
        if (const auto from = microseconds(origin_ + time.from), to = microseconds(origin_ + time.to);
            from < to) {
            event("X", category, name, task, time.from, [&] {
                json_.member("dur", to - from);
                json_.object("args", fill_args);
            });
        }
    }

    void arrow(std::string_view name, TaskId from, TaskId to, Nanoseconds time) {
        if (is_shown(from)) {
            ++last_arrow_;
            event("s", "flow", name, from, time - std::min(time, microsecond),
                  [&] { json_.member("id", last_arrow_); });
            event("f", "flow", name, to, time, [&] { json_.member("id", last_arrow_); });
        }
    }

    void write_names() {
        const auto write_name = [&](std::string_view what, TaskId task, const std::string& name) {
            event("M", "__metadata", what, task, 0,
                  [&] { json_.object("args", [&] { json_.member("name", name); }); });
        };
        const bool names_hosts = needs_host_names(*session_);
        std::vector<bool> is_named(session_->tasks.id_limit());
        for (const Task& task : session_->tasks) {
            if (!is_shown(task.id)) {
                continue;
            }
            if (!is_named[number_of(task.process)]) {
                const std::string& command = commands_.of({.process = task.process});
                const std::string& name = command.empty() ? profile_->process_names[task.process] : command;
                write_name("process_name", task.id, names_hosts ? name + " on " + host_of(task.id) : name);
                is_named[number_of(task.process)] = true;
            }
            write_name("thread_name", task.id, task.last_comm);
        }
    }

    void write_recording(const RecordingTimeline& timeline) {
        const bool has_states = has_waits(session_->recordings[timeline.recording()]);
        for (const Task& task : session_->tasks) {
            const WallSpan life = timeline.life_of(task);
            const TaskTimeline& spans = timeline.of(task.id);
            // Another recording may have followed other tasks.
            const bool was_recorded =
                task.recording == timeline.recording() || !spans.waits.empty() || !spans.samples.empty();
            for (const WallSpan& sampled : timeline.sampled()) {
                const WallSpan part{std::max(life.from, sampled.from), std::min(life.to, sampled.to)};
                if (!is_shown(task.id) || !was_recorded || part.from >= part.to) {
                    continue;
                }
                if (has_states && was_followed(*profile_, task.id)) {
                    write_states(task.id, spans, part);
                } else {
                    slice("task", task.last_comm, task.id, part, [] {});
                }
                if (part.from == life.from && task.kind != TaskKind::existing) {
                    arrow(task_kind_name(task.kind), task.creator, task.id, life.from);
                }
            }
        }
    }

    void write_states(TaskId task, const TaskTimeline& spans, const WallSpan& part) {
        Nanoseconds reached = part.from;
        for (auto wait = std::ranges::upper_bound(spans.waits, part.from, {}, &Span::end);
             wait != spans.waits.end() && wait->start < part.to; ++wait) {
            const WallSpan time{std::max(wait->start, part.from), std::min(wait->end, part.to)};
            write_running(task, spans.samples, {reached, time.from});
            write_wait(*wait, time);
            reached = time.to;
        }
        write_running(task, spans.samples, {reached, part.to});
    }

    void write_wait(const Span& wait, const WallSpan& time) {
        const WaitCause& cause = session_->causes[wait.cause];
        const std::string_view state = name_of(state_of(*session_, wait.cause));
        const CallId asker = outside_wrappers(*profile_, wait.asker);
        slice(state,
              cause.reason == WaitReason::cpu ? std::string(state)
                                              : fmt::format("{} in {}", state, name_of(*profile_, asker)),
              wait.task, time, [&] {
                  json_.member("reason", name_of(cause.reason));
                  json_.member("stack", join(names_from(*profile_, asker), " < "));
                  json_.member("estimated", !wait.is_exact);
                  if (cause.waker != WakerKind::none) {
                      json_.member("woken by", waker_of(*profile_, wait.cause).text());
                  }
              });
        if (!wait.is_displaced) {
            arrow("wake", session_->contexts[cause.context].task, wait.task, time.to);
        }
    }

    /// Within it, a slice for each run of samples in one function.
    void write_running(TaskId task, const std::vector<Span>& samples, const WallSpan& time) {
        const std::string_view state = name_of(TaskState::running);
        slice(state, state, task, time, [] {});
        const auto name_at = [&](const Span& sample) {
            return name_of(*profile_, outside_wrappers(*profile_, sample.asker));
        };
        Nanoseconds reached = time.from;
        const auto end = std::ranges::upper_bound(samples, time.to, {}, &Span::end);
        for (auto first = std::ranges::upper_bound(samples, time.from, {}, &Span::end); first < end;) {
            const std::string name = name_at(*first);
            first = std::find_if(first, end, [&](const Span& sample) { return name_at(sample) != name; });
            const Nanoseconds until = first == end ? time.to : first[-1].end;
            slice("function", name, task, {std::exchange(reached, until), until}, [] {});
        }
    }

    const Profile* profile_;
    const Session* session_;
    ExportedCommandLines commands_;
    JsonWriter json_;
    Nanoseconds origin_ = 0;  ///< Of the recording that is being written, from the start of the first.
    std::uint64_t last_arrow_ = 0;
};

}  // namespace

void write_trace_file(const Profile& profile, const ReportOptions& options, Output& output) {
    if (std::ranges::none_of(profile.session.events, &EventInfo::is_wait)) {
        notice(
            "the trace has only each task's start and end; record with --wall, as root, for what it was "
            "doing");
    }
    TraceWriter(profile, options, output).write();
    output.write("\n");
}

}  // namespace op
