#include "libop/base/text.h"
#include "libop/session/accounts.h"
#include "libop/session/elapsed.h"
#include "libop/session/hosts.h"
#include "libop/session/wall_span.h"
#include "pp/export/export_parts.h"
#include "pp/export/exports.h"
#include "pp/export/page_lanes.h"
#include "pp/export/page_programs.h"
#include "pp/export/page_sources.h"
#include "pp/output/json_writer.h"
#include "pp/profile/family.h"
#include "pp/rows/intern.h"
#include "pp/text/text_parts.h"
#include "pp/text/text_reports.h"

#include <fmt/format.h>

#include <functional>

namespace op {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view page_template =
#include "pp/export/page.text"
    ""sv;
constexpr std::string_view place_of_profile = "@PROFILE@";

std::vector<std::string> describe_recordings(const Profile& profile) {
    std::vector<std::string> lines = header_lines(profile);
    constexpr std::size_t max_described_hosts = 20;
    if (const std::set<std::string> hosts = hosts_of(profile.session.recordings);
        hosts.size() > max_described_hosts) {
        lines.push_back("Recorded on " + brief_list(hosts));
        return lines;
    }
    for (const StoredRecording& recording : profile.session.recordings) {
        if (!recording.host.empty() && (recording.duration != 0 || profile.session.recordings.size() == 1)) {
            lines.push_back(fmt::format("Recorded on {} (Linux {}) for {:.1f} s, by the {} driver{}",
                                        recording.host, recording.kernel_release,
                                        static_cast<double>(recording.duration) / second, recording.driver,
                                        recording.nmi ? " in NMI context" : ""));
        }
    }
    return lines;
}

std::string remark_on(const FamilyMember& member, bool with_command_line) {
    const ExitState& exit_state = member.exit_state;
    if (!exit_state.is_known) {
        return {};
    }
    std::string remark = exit_state.exited ? "exited" : "still running at the end";
    if (exit_state.signal) {
        remark = fmt::format("killed by signal {}", *exit_state.signal);
    } else if (exit_state.exit_status) {
        remark += fmt::format(" with status {}", *exit_state.exit_status);
    }
    remark += exit_state.detached ? "; not sampled after its exec" : "";
    return with_command_line && !member.command_line.empty() ? remark + ": " + member.command_line : remark;
}

/// Writes `ProfileData` of page/profile.js.
class PageDataWriter {
public:
    PageDataWriter(const Profile& profile, const ReportOptions& options,
                   const std::optional<SourceSearch>& sources, Output& output)
        : profile_(&profile),
          options_(&options),
          page_(page_stacks_of(profile, options.query.group_by)),
          sources_(page_sources_of(profile, page_, sources ? &*sources : nullptr)),
          json_(output, JsonWriter::Setting::html) {
        for (const PageSource& source : sources_) {
            file_numbers_.emplace(source.recorded_path, file_numbers_.size());
        }
    }

    void write() {
        json_.object([&] {
            write_overview();
            write_images();
            write_files();
            write_code();
            write_tasks();
            write_stacks();
            write_lanes();
        });
    }

private:
    template <class Range, class Field>
    void column(std::string_view key, const Range& range, Field field) {
        json_.array(key, [&] {
            for (const auto& item : range) {
                element(std::invoke(field, item));
            }
        });
    }

    template <class Value>
    void element(const Value& value) {
        if constexpr (std::is_enum_v<Value>) {
            json_.element(number_of(value));
        } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
            json_.element(printable(value));
        } else {
            json_.element(value);
        }
    }

    void write_overview() {
        const Session& session = profile_->session;
        json_.member("title", printable(profile_title(session)));
        column("recordings", describe_recordings(*profile_), std::identity());
        column("warnings", session.warnings, &Warning::message);
        const Elapsed elapsed = elapsed_of(session.recordings);
        json_.member("elapsed", elapsed.time != 0 ? elapsed.text() : "");
        json_.member("advice", elapsed.advice());
        json_.member("selection", filter_summary(*profile_));
        json_.member("span", session.span ? used_span_text(*session.span) : "");
        json_.member("accounts", join(stats_lines(session), "\n"));
        json_.objects("events", profile_->columns, [&](const Column& column) {
            json_.member("name", printable(event_label(*profile_, column)));
            json_.member("unit", printable(session.events[column.event].unit));
            json_.member("isWait", session.events[column.event].is_wait);
            json_.member("grandWeight", profile_->global_percent ? column.unfiltered.weight : 0);
        });
    }

    void write_images() {
        const Session& session = profile_->session;
        const std::vector<std::string_view> kinds = code_kinds_of(session);
        // Do not reveal the paths of images that the selection left out.
        std::vector<ImageId> shown(session.images.id_limit());
        for (const PageFunction& function : page_.functions) {
            shown[number_of(function.image)] = function.image;
        }
        json_.objects("images", shown, [&](ImageId id) {
            json_.member("path", printable(session.images[id].path));
            json_.member("kind", kinds[number_of(id)]);
        });
    }

    void write_files() {
        json_.objects("files", sources_, [&](const PageSource& source) {
            json_.member("path", printable(profile_->texts[source.recorded_path]));
            json_.member("problem", source.problem);
            column("numbers", source.lines, [](const auto& line) { return line.first; });
            json_.array("lines", [&] {
                for (const auto& [number, text] : source.lines) {
                    json_.element(text);
                }
            });
        });
    }

    void write_code() {
        const auto& functions = page_.functions.with_none();
        json_.object("functions", [&] {
            column("name", functions, &PageFunction::name);
            column("image", functions, &PageFunction::image);
            column("file", functions, [&](const PageFunction& one) { return file_numbers_[one.entry.file]; });
            column("line", functions, [](const PageFunction& one) { return one.entry.number; });
            column("role", functions, &PageFunction::role);
            column("program", functions, &PageFunction::program);
        });
        const auto& frames = page_.frames.with_none();
        json_.object("frames", [&] {
            column("function", frames, &PageFrame::function);
            column("file", frames, [&](const PageFrame& frame) { return file_numbers_[frame.line.file]; });
            column("line", frames, [](const PageFrame& frame) { return frame.line.number; });
        });
        json_.object("calls", [&] {
            column("caller", page_.calls.with_none(), &Call::caller);
            column("frame", page_.calls.with_none(), &Call::frame);
        });
    }

    /// The tasks that the query chose, and their ancestors.
    void write_tasks() {
        const auto& all = profile_->session.tasks;
        const std::vector<bool> kept = with_ancestors(profile_->session, profile_->chosen_tasks);
        std::vector<const Task*> tasks{&all[TaskId::none]};
        task_numbers_.resize(kept.size());
        for (const Task& task : all) {
            if (kept[number_of(task.id)]) {
                task_numbers_[number_of(task.id)] = tasks.size();
                tasks.push_back(&task);
            }
        }
        const Family family = build_family(*profile_, true);
        const ProgramNames programs(*profile_);
        json_.object("tasks", [&] {
            column("creator", tasks,
                   [&](const Task* task) { return task_numbers_[number_of(task->creator)]; });
            column("process", tasks,
                   [&](const Task* task) { return task_numbers_[number_of(task->process)]; });
            column("kind", tasks, [](const Task* task) { return task_kind_name(task->kind); });
            column("tid", tasks, &Task::tid);
            column("folded", tasks, &Task::folded);
            column("name", tasks, [&](const Task* task) {
                return task->id == task->process ? profile_->process_names[task->id] : task->last_comm;
            });
            column("startedAs", tasks, [&](const Task* task) {
                return task->id == task->process ? programs.last_of(task->id).name : "";
            });
            column("remark", tasks, [&](const Task* task) {
                return remark_on(family[number_of(task->id)], options_->command_lines);
            });
        });
    }

    void write_stacks() {
        json_.object("slots", [&] {
            column("start", profile_->slots,
                   [&](const TimeSlot& slot) { return in_milliseconds(slot.start_wall_time); });
            column("length", profile_->slots,
                   [&](const TimeSlot& slot) { return in_milliseconds(slot.length); });
        });
        using Stack = std::pair<PageStackKey, Count>;
        json_.object("stacks", [&] {
            column("call", page_.stacks, [](const Stack& stack) { return stack.first.innermost; });
            column("task", page_.stacks,
                   [&](const Stack& stack) { return task_numbers_[number_of(stack.first.task)]; });
            column("slot", page_.stacks, [](const Stack& stack) { return stack.first.slot; });
            column("event", page_.stacks, [](const Stack& stack) { return stack.first.column; });
            column("samples", page_.stacks, [](const Stack& stack) { return stack.second.samples; });
            column("weight", page_.stacks, [](const Stack& stack) { return stack.second.weight; });
        });
    }

    void write_lanes() {
        const PageLanes lanes = page_lanes_of(*profile_);
        json_.object("lives", [&] {
            write_times(lanes.lives);
            column("hasStates", lanes.lives, &LaneLife::has_states);
        });
        std::vector<TextId> notes;
        std::map<TextId, std::uint32_t> note_numbers;
        const auto write_stretches = [&](const std::vector<LaneStretch>& all) {
            write_times(all);
            column("runnable", all, [](const LaneStretch& one) { return one.runnable / microsecond; });
            column("blocked", all, [](const LaneStretch& one) { return one.blocked / microsecond; });
            column("note", all, [&](const LaneStretch& one) {
                return intern(note_numbers, one.note, notes, [&] { return one.note; });
            });
        };
        json_.object("waits", [&] { write_stretches(lanes.waits); });
        json_.object("path", [&] { write_stretches(lanes.path); });
        column("notes", notes, [&](TextId id) { return lanes.notes[id]; });
    }

    template <class Item>
    void write_times(const std::vector<Item>& items) {
        column("task", items, [&](const Item& item) { return task_numbers_[number_of(item.task)]; });
        column("start", items, [](const Item& item) { return item.start / microsecond; });
        column("length", items,
               [](const Item& item) { return item.end / microsecond - item.start / microsecond; });
    }

    const Profile* profile_;
    const ReportOptions* options_;
    PageStacks page_;
    std::vector<PageSource> sources_;
    JsonWriter json_;
    std::map<TextId, std::size_t> file_numbers_;
    std::vector<std::size_t> task_numbers_;  ///< By the session's id.
};

}  // namespace

void write_html_page(const std::optional<SourceSearch>& sources, const Profile& profile,
                     const ReportOptions& options, Output& output) {
    const std::size_t gap = page_template.find(place_of_profile);
    output.write(page_template.substr(0, gap));
    PageDataWriter(profile, options, sources, output).write();
    output.write(page_template.substr(gap + place_of_profile.size()));
}

}  // namespace op
