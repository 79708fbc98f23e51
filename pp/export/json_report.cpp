#include "libop/base/content_hash.h"
#include "libop/session/accounts.h"
#include "libop/session/elapsed.h"
#include "libop/session/event_coverage.h"
#include "libop/session/wait_accounts.h"
#include "libop/session/wall_span.h"
#include "pp/export/exports.h"
#include "pp/output/json_writer.h"
#include "pp/profile/family.h"
#include "pp/rows/function_tree.h"
#include "pp/rows/sorted_rows.h"
#include "pp/text/text_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace op {
namespace {

template <class Value>
std::optional<Value> null_unless(bool known, Value value) {
    return known ? std::optional(std::move(value)) : std::nullopt;
}

std::optional<std::uint32_t> task_id(TaskId task) {
    return null_unless(task != TaskId::none, number_of(task));
}

/// A value that a newer release stored may be beyond those known here.
template <class Enum, std::size_t Size>
std::string_view name_in(const std::array<std::string_view, Size>& names, Enum value) {
    return static_cast<std::size_t>(value) < Size ? names[static_cast<std::size_t>(value)] : "unknown";
}

template <class Value>
std::optional<Value> common_to_all(const Session& session, Value Recording::* field) {
    const Value& first = session.recordings.front().*field;
    const auto agrees = [&](const Recording& recording) { return recording.*field == first; };
    return null_unless(std::ranges::all_of(session.recordings, agrees), first);
}

/// The content's hash, or else a hash of everything else that identifies the image.
std::string image_identity(const Image& image) {
    if (image.content && !image.content->hash.empty()) {
        return image.content->hash;
    }
    const FileStamp& stamp = image.stamp;
    return "unhashed-" +
           content_hash(fmt::format("{} {} {} {} {} {} {}", to_hex(image.build_id), stamp.device, stamp.inode,
                                    stamp.changed, image.load_address.value,
                                    image.content ? image.content->symbols_hash : "", image.path))
               .substr(0, 32);
}

using Identities = std::vector<std::string>;  ///< By image id.

void write_counters(JsonWriter& json, std::string_view key,
                    const std::map<std::string, std::uint64_t>& counters) {
    json.object(key, [&] {
        for (const auto& [name, count] : counters) {
            json.member(name, count);
        }
    });
}

void write_recording(JsonWriter& json, const StoredRecording& recording) {
    constexpr std::array<std::string_view, 4> scopes{"machine", "cgroup", "command", "processes"};
    constexpr std::array<std::string_view, 3> states{"finished", "running", "cut-short"};
    json.member("host", recording.host);
    json.object("labels", [&] {
        for (const auto& [key, value] : recording.labels) {
            json.member(key, value);
        }
    });
    json.member("driver", recording.driver);
    json.member("nmi", recording.nmi);
    json.member("sample_source", recording.sample_source);
    json.member("task_source", recording.task_source);
    json.member("wait_source", null_unless(!recording.wait_source.empty(), recording.wait_source));
    json.member("per_task", recording.per_task);
    json.member("scope", name_in(scopes, recording.scope));
    json.member("target", recording.target);
    json.member("state", name_in(states, recording.state));
    json.member("separation", separation_words(recording.separation));
    json.member("version", recording.version);
    json.member("kernel_release", recording.kernel_release);
    json.member("cpu_model", recording.cpu_model);
    json.member("cpu_count", recording.cpu_count);
    json.member("start_time_ns", recording.start_wall_time);
    json.member("duration_ns", recording.duration);
    json.member("sampling_ns", recording.sampling_time);
    write_counters(json, "counters", recording.counters);
}

void write_event(JsonWriter& json, const Profile& profile, std::uint32_t index) {
    const EventInfo& event = profile.session.events[index];
    const auto column = std::ranges::find(profile.columns, index, &Column::event);
    const Count total = column != profile.columns.end() ? column->total : Count{};
    json.member("name", event.name);
    json.member("unit", event.unit);
    json.member("samples", total.samples);
    json.member("weight", total.weight);
    json.member("unfiltered_samples", profile.unfiltered[index].samples);
    json.member("unfiltered_weight", profile.unfiltered[index].weight);
    json.member("count", event.count);
    json.member("unit_mask", event.unit_mask);
    json.member("kernel", event.kernel);
    json.member("user", event.user);
    json.member("precise", event.precision != 0);
    json.member("coverage_percent", coverage_percent(profile.session, index));
}

void write_accounts(JsonWriter& json, const Accounts& accounts) {
    json.member("taken", accounts.taken());
    json.member("stored", accounts.stored);
    json.member("filtered", accounts.filtered());
    json.member("lost", accounts.count(counter_group::lost));
    json.member("missing", accounts.count(counter_group::missing));
    json.member("pruned", accounts.count(pruned_samples));
    json.member("throttled", accounts.count(counter_group::throttled));
    json.member("unattributed", accounts.count(counter_group::unattributed));
    write_counters(json, "reasons", accounts.counters);
    json.member("charged_ns", null_unless(accounts.charged != 0, accounts.charged));
    json.member("explained_ns", null_unless(accounts.charged != 0, accounts.explained));
    json.member("explained_percent", accounts.explained_percent());
    json.member("paused_ns", accounts.time_paused());
    json.member("pauses", accounts.pauses());
    json.member("whole_stacks", accounts.whole_stacks());
    json.member("truncated_stacks", accounts.count(counter_group::truncated));
    json.member("whole_stacks_percent", accounts.whole_stacks_percent());
}

void write_times(JsonWriter& json, std::string_view prefix, const std::optional<TaskTimes>& times,
                 std::span<const TaskState> states = task_states) {
    for (const TaskState state : states) {
        json.member(fmt::format("{}{}_ns", prefix, name_of(state)),
                    times ? std::optional((*times)[state]) : std::nullopt);
    }
}

void write_wait_accounts(JsonWriter& json, const Session& session) {
    if (const std::optional<WaitAccounts> waits = wait_accounts_of(session.recordings)) {
        json.object("wall", [&] {
            write_times(json, "", waits->measured);
            write_times(json, "kernel_", waits->kernels, std::span(task_states).first(2));
            write_times(json, "sampled_", waits->sampled, std::span(task_states).last(2));
            json.member("whole_stacks_percent", accounts_of(session.recordings).whole_wait_stacks_percent());
        });
    }
}

void write_overview(JsonWriter& json, const Profile& profile) {
    const Session& session = profile.session;
    json.member("schema", 1U);
    json.member("driver", common_to_all(session, &Recording::driver));
    json.member("nmi", common_to_all(session, &Recording::nmi));
    json.member("samples", profile.total().samples);
    json.member("unfiltered_samples", profile.unfiltered_total().samples);
    json.member("lost", session.counted(counter_group::lost));
    write_elapsed(json, elapsed_of(session.recordings));
    write_span(json, session);
    json.object("accounting", [&] {
        write_accounts(json, accounts_of(session.recordings));
        write_wait_accounts(json, session);
    });
    json.objects("recordings", session.recordings, [&](const auto& each) { write_recording(json, each); });
    json.array("events", [&] {
        for (std::uint32_t event = 0; event < session.events.size(); ++event) {
            json.object([&] { write_event(json, profile, event); });
        }
    });
    json.objects("warnings", session.warnings, [&](const Warning& warning) {
        json.member("code", warning.code);
        json.member("message", warning.message);
    });
}

void write_code(JsonWriter& json, const Profile& profile, const ReportOptions& options, const Place& place) {
    if (options.query.depth != Depth::images) {
        json.member("symbol", own_symbol_name(profile, place));
        json.member("aliases", profile.functions[place.function].aliases);
    }
    if (options.show_addresses) {
        json.member("address", fmt::format("{:#x}", place.address));
    }
    if (options.show_lines) {
        const bool known = place.line.file != TextId::none;
        json.member("file", null_unless<std::string_view>(known, profile.texts[place.line.file]));
        json.member("line", null_unless(known, place.line.number));
    }
}

void write_group(JsonWriter& json, const Profile& profile, const Grouping& grouping, const Owner& owner) {
    const auto& tasks = profile.session.tasks;
    if (grouping.host) {
        json.member("host",
                    null_unless<std::string_view>(owner.host != TextId::none, profile.texts[owner.host]));
    }
    if (grouping.process) {
        json.member("process", task_id(owner.process));
        json.member("pid", pid_of(profile.session, owner.process));
        json.member("comm", profile.name_of(owner));
        json.member("folded", tasks[grouping.thread ? owner.task : owner.process].folded);
    }
    if (grouping.thread) {
        json.member("task", task_id(owner.task));
        json.member("tid", tid_of(profile.session, owner.task));
        json.member("process_comm", profile.process_names[owner.process]);
    }
    if (grouping.cpu) {
        json.member("cpu", null_unless(owner.cpu != no_cpu, owner.cpu));
    }
    if (grouping.cgroup) {
        json.member("cgroup",
                    null_unless<std::string_view>(owner.cgroup != TextId::none, profile.texts[owner.cgroup]));
    }
}

/// Writes the elements of the arrays that give samples by function.
class RowWriter {
public:
    RowWriter(JsonWriter& json, const Profile& profile, const ReportOptions& options,
              const Identities& identities)
        : json_(&json), profile_(&profile), options_(&options), identities_(&identities) {}

    void write_samples(const Row& row, std::size_t column) {
        json_->object([&] {
            write_event_name(column);
            write_count("samples", "weight", row.counts[column]);
            write_owner(row.owner);
            write_place(row.place, options_->query.inlines);
        });
    }

    void write_arcs() {
        const CallGraph graph = call_graph_of(*profile_);
        for (const Arc& arc : graph.arcs) {
            for_each_event(arc.counts, [&](std::size_t column) {
                write_count("samples", "weight", arc.counts[column]);
                write_owner(graph.functions[arc.callee].owner);
                json_->object("caller", [&] { write_place(graph.functions[arc.caller].place, false); });
                json_->object("callee", [&] { write_place(graph.functions[arc.callee].place, false); });
            });
        }
    }

    void write_inclusive() {
        for (const InclusiveRow& row : inclusive_rows(*profile_, options_->order, 0)) {
            for_each_event(row.counts, [&](std::size_t column) {
                write_count("self_samples", "self_weight", row.self[column]);
                write_count("total_samples", "total_weight", row.counts[column]);
                write_owner(row.owner);
                write_place(row.place, true);
            });
        }
    }

    void write_call_tree(bool bottom_up) {
        const FunctionTree tree = call_tree_of(*profile_, bottom_up);
        for (std::uint32_t id = 0; id < tree.size(); ++id) {
            const FunctionNode& node = tree[id];
            if (!node.is_function()) {
                continue;
            }
            json_->object([&] {
                json_->member("id", id);
                json_->member("parent", null_unless(tree[node.parent].is_function(), node.parent));
                write_event_name(node.column);
                write_count("self_samples", "self_weight", node.self);
                write_count("total_samples", "total_weight", node.total);
                write_owner(node.owner);
                write_place(node.place, true);
            });
        }
    }

private:
    /// An object for each event that has samples, which `fill` completes.
    template <class Fill>
    void for_each_event(const Counts& counts, Fill fill) {
        for (std::size_t column = 0; column < counts.size(); ++column) {
            if (counts[column].samples != 0) {
                json_->object([&] {
                    write_event_name(column);
                    fill(column);
                });
            }
        }
    }

    void write_event_name(std::size_t column) {
        json_->member("event", profile_->session.events[profile_->columns[column].event].name);
    }

    void write_count(std::string_view samples, std::string_view weight, const Count& count) {
        json_->member(samples, count.samples);
        json_->member(weight, count.weight);
    }

    void write_owner(OwnerId id) {
        const Owner& owner = profile_->owners[id];
        json_->member("application", null_unless<std::string_view>(owner.application != TextId::none,
                                                                   profile_->texts[owner.application]));
        write_group(*json_, *profile_, options_->query.group_by, owner);
    }

    void write_place(PlaceId id, bool may_be_inlined) {
        const Place& place = profile_->places[id];
        const Image& image = profile_->session.images[place.image];
        json_->member("image", image.path);
        json_->member("image_id", (*identities_)[number_of(place.image)]);
        write_code(*json_, *profile_, *options_, place);
        if (may_be_inlined) {
            json_->member("inlined", profile_->functions[place.function].inlined);
        }
    }

    JsonWriter* json_;
    const Profile* profile_;
    const ReportOptions* options_;
    const Identities* identities_;
};

void write_rows(const Profile& profile, const ReportOptions& options, const Identities& identities,
                Output& output) {
    const SortedRows rows(profile, options, SortedRows::Unit::place, 0);
    rows.write_in_pieces(output, [&](SortedRows::Range range, Output& piece) {
        JsonWriter json(piece);
        RowWriter writer(json, profile, options, identities);
        bool is_first = range.first == 0;
        rows.for_each(range, [&](const Row& row) {
            for (std::size_t column = 0; column < row.counts.size(); ++column) {
                if (row.counts[column].samples != 0) {
                    piece.write(std::exchange(is_first, false) ? "" : ",");
                    writer.write_samples(row, column);
                }
            }
        });
    });
}

void write_tasks(JsonWriter& json, const Profile& profile, bool with_command_lines) {
    const std::vector<Count> subtrees = subtree_counts(profile);
    const bool has_times = wait_accounts_of(profile.session.recordings).has_value();
    std::vector<bool> shown = profile.chosen_tasks;
    for (const Task& task : profile.session.tasks) {
        shown[number_of(task.id)] = shown[number_of(task.id)] || task.lived_in_span;
    }
    shown = with_ancestors(profile.session, std::move(shown));
    for (const Task& task : profile.session.tasks) {
        if (!shown[number_of(task.id)]) {
            continue;
        }
        json.object([&] {
            json.member("id", number_of(task.id));
            json.member("creator", task_id(task.creator));
            json.member("process", number_of(task.process));
            json.member("kind", task_kind_name(task.kind));
            json.member("pid", pid_of(profile.session, task.id));
            json.member("tid", tid_of(profile.session, task.id));
            json.member("folded", task.folded);
            json.member("comm", task.last_comm);
            json.member("recording", task.recording);
            json.member("host", profile.session.recordings[task.recording].host);
            json.member("start_ns", life_of(profile.session, task).start);
            json.member("end_ns", life_of(profile.session, task).end);
            if (const TaskTimes& times = profile.waits.task_times[number_of(task.id)]; has_times) {
                write_times(json, "", null_unless(times.total() != 0, times));
            }
            json.member("samples", profile.task_counts[number_of(task.id)].samples);
            json.member("subtree_samples", subtrees[number_of(task.id)].samples);
            json.member("weight", profile.task_counts[number_of(task.id)].weight);
            json.member("subtree_weight", subtrees[number_of(task.id)].weight);
            const std::string command_line = with_command_lines ? command_line_of(task) : "";
            json.member("cmdline", null_unless(!command_line.empty(), command_line));
            const ExitState exit_state = exit_state_of(task);
            json.member("exited", exit_state.exited);
            json.member("exit_status", exit_state.exit_status);
            json.member("signal", exit_state.signal);
            json.member("detached", exit_state.detached);
            json.member("inferred", task.inferred || (task.exit && task.exit->inferred));
            json.member("kernel_thread", task.kernel_thread);
            json.member("clone_flags", task.clone_flags);
            json.member("system_call", task.system_call);
        });
    }
}

}  // namespace

void write_elapsed(JsonWriter& json, const Elapsed& elapsed) {
    json.member("cpu_ns", elapsed.cpu_time);
    json.member("elapsed_ns", null_unless(elapsed.time != 0, elapsed.time));
    json.member("cpus_busy", elapsed.cpus_busy());
    json.member("mostly_waited", elapsed.mostly_waited());
}

void write_span(JsonWriter& json, const Session& session) {
    if (const std::optional<UsedSpan>& span = session.span) {
        json.object("span", [&] {
            json.member("from", wall_time_text(span->from));
            json.member("to", wall_time_text(span->to));
            json.member("from_ns", span->from);
            json.member("to_ns", span->to);
            json.member("windows", span->windows);
            json.member("recorded_ns", span->recorded);
        });
    }
}

void write_json_report(const Profile& profile, const ReportOptions& options, Output& output) {
    const std::set<View>& views = options.views;
    JsonWriter json(output);
    json.object([&] {
        write_overview(json, profile);
        Identities identities;
        std::ranges::transform(profile.session.images.with_none(), std::back_inserter(identities),
                               image_identity);
        json.array_of_text("rows", [&](Output& text) { write_rows(profile, options, identities, text); });
        RowWriter rows(json, profile, options, identities);
        if (views.contains(View::call_graph)) {
            json.array("arcs", [&] { rows.write_arcs(); });
        }
        if (views.contains(View::inclusive)) {
            json.array("inclusive", [&] { rows.write_inclusive(); });
        }
        if (const bool bottom_up = views.contains(View::bottom_up);
            bottom_up || views.contains(View::top_down)) {
            json.member("bottom_up", bottom_up);
            json.array("call_tree", [&] { rows.write_call_tree(bottom_up); });
        }
        if (views.contains(View::tasks)) {
            json.array("tasks", [&] { write_tasks(json, profile, options.command_lines); });
        }
        if (views.contains(View::waits)) {
            write_waits(json, profile);
        }
        if (views.contains(View::critical_path)) {
            write_critical_path(json, profile);
        }
    });
    output.write("\n");
}

}  // namespace op
