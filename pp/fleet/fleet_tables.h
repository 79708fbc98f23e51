// The rows of a fleet's tables. doc/fleet.md describes the columns, and changing one needs a new schema
// version.
#pragma once

#include "libop/base/content_hash.h"
#include "libop/base/quantity.h"
#include "libop/base/text.h"
#include "pp/fleet/row_binary.h"

namespace op::fleet {

using row_binary::Date;
using row_binary::DateTime;
using Id = std::uint64_t;  ///< A hash of what it stands for. 0 is none.

constexpr std::uint32_t seconds_of(DateTime time) {
    return static_cast<std::uint32_t>(time);
}
constexpr DateTime time_at(Nanoseconds wall_time) {
    return static_cast<DateTime>(std::min<Nanoseconds>(wall_time / second, UINT32_MAX));
}
constexpr Date day_of(DateTime time) {
    return static_cast<Date>(seconds_of(time) / (day / second));
}

template <class... Values>
Id id_of(const Values&... values) {
    row_binary::Writer writer;
    (writer.write(values), ...);
    return std::max<Id>(parse_number(content_hash(writer.bytes).substr(0, 16), 16).value_or(0), 1);
}

/// The start of a row in a table of names. Names are sent again each day, so that they expire with the
/// samples.
struct NameKey {
    Date day{};
    Id recording = 0;  ///< The first to send it, which chooses the shard.
    Id id = 0;

    void key_columns(auto& column) {
        column("day", day);
        column("recording", recording);
        column("id", id);
    }
};

/// A recording, under the host's name and the labels that oppush gave it.
struct SourceRow : NameKey {
    static constexpr std::string_view table = "sources";

    std::string host;
    std::vector<std::string> label_keys;
    std::vector<std::string> label_values;
    std::string kernel;
    std::string cpu_model;
    std::string description;  ///< An encoded Recording.

    void columns(auto& column) {
        key_columns(column);
        column("host", host);
        column("labels.key", label_keys);
        column("labels.value", label_values);
        column("kernel", kernel);
        column("cpu_model", cpu_model);
        column("description", description);
    }
};

struct CgroupRow : NameKey {
    static constexpr std::string_view table = "cgroups";

    std::string path;

    void columns(auto& column) {
        key_columns(column);
        column("path", path);
    }
};

struct FunctionName {
    std::string symbol;  ///< Not demangled. Empty if unknown.
    std::vector<std::string> aliases;
    std::uint64_t address = 0;
    std::string entry_file;
    std::uint32_t entry_line = 0;

    void columns(auto& column, const std::string& prefix) {
        column(prefix + "symbol", symbol);
        column(prefix + "aliases", aliases);
        column(prefix + "address", address);
        column(prefix + "entry_file", entry_file);
        column(prefix + "entry_line", entry_line);
    }
};

/// Innermost first.
struct InlinedNames {
    std::vector<std::string> symbols;
    std::vector<std::string> call_files;
    std::vector<std::uint32_t> call_lines;
    std::vector<std::string> entry_files;
    std::vector<std::uint32_t> entry_lines;
};

struct ImageRow : NameKey {
    static constexpr std::string_view table = "images";

    std::string path;
    std::uint8_t kind = 0;
    std::string version;  ///< A hash of its content, or the kernel's release.
    std::string build_id;
    std::string runtime;
    std::string hint;
    std::string problem_code;
    std::string problem;

    void columns(auto& column) {
        key_columns(column);
        column("path", path);
        column("kind", kind);
        column("version", version);
        column("build_id", build_id);
        column("runtime", runtime);
        column("hint", hint);
        column("problem_code", problem_code);
        column("problem", problem);
    }
};

/// All of a frame that a list of functions needs.
struct FrameHead : NameKey {
    static constexpr std::string_view table = "frames";

    Id image = 0;
    FunctionName own;

    void columns(auto& column) {
        key_columns(column);
        column("image", image);
        own.columns(column, "");
    }
};

struct FrameRow : FrameHead {
    std::string function;  ///< Demangled, for people's own SQL.
    std::string file;
    std::uint32_t line = 0;
    FunctionName whole;  ///< For `f.cold`, this is `f`.
    InlinedNames inlined;
    std::string cut_reason;  ///< If set, it is no frame, but marks a stack that was truncated.
    bool is_signal_frame = false;

    void columns(auto& column) {
        FrameHead::columns(column);
        column("function", function);
        column("file", file);
        column("line", line);
        whole.columns(column, "whole_");
        column("inlined.symbol", inlined.symbols);
        column("inlined.call_file", inlined.call_files);
        column("inlined.call_line", inlined.call_lines);
        column("inlined.entry_file", inlined.entry_files);
        column("inlined.entry_line", inlined.entry_lines);
        column("cut_reason", cut_reason);
        column("is_signal_frame", is_signal_frame);
    }
};

/// Who was sampled, and by which event.
struct ContextRow : NameKey {
    static constexpr std::string_view table = "contexts";

    std::string program;
    std::string thread;
    std::string event;
    std::uint64_t unit_mask = 0;
    std::uint64_t period = 0;
    bool has_callers = false;  ///< Whether its recording has stacks.

    void columns(auto& column) {
        key_columns(column);
        column("program", program);
        column("thread", thread);
        column("event", event);
        column("unit_mask", unit_mask);
        column("period", period);
        column("has_callers", has_callers);
    }
};

/// All of a stack that a report without stacks needs.
struct StackHead : NameKey {
    static constexpr std::string_view table = "stacks";

    Id context = 0;
    Id frame = 0;  ///< That was sampled, or that asked for the wait.

    void columns(auto& column) {
        key_columns(column);
        column("context", context);
        column("frame", frame);
    }
};

struct StackRow : StackHead {
    std::vector<Id> callers;  ///< Outermost first. For a wait, its whole stack.
    std::string reason;       ///< This and the rest are empty unless it is a wait.
    bool is_idle = false;
    std::string waker;
    std::string waker_thread;
    std::vector<Id> waker_stack;
    std::vector<Id> waker_site;

    void columns(auto& column) {
        StackHead::columns(column);
        column("callers", callers);
        column("reason", reason);
        column("is_idle", is_idle);
        column("waker", waker);
        column("waker_thread", waker_thread);
        column("waker_stack", waker_stack);
        column("waker_site", waker_site);
    }
};

/// Parallel arrays, which ClickHouse reads as a nested table.
struct CountArrays {
    std::vector<Id> functions;  ///< Each is a frame without a line.
    std::vector<Id> contexts;
    std::vector<Id> cgroups;
    std::vector<std::uint32_t> counts;
    std::vector<std::uint64_t> weights;

    void columns(auto& column, const std::string& name) {
        column(name + ".function", functions);
        column(name + ".context", contexts);
        column(name + ".cgroup", cgroups);
        column(name + ".count", counts);
        column(name + ".weight", weights);
    }
};

struct TimedCountArrays : CountArrays {
    std::vector<Id> stacks;
    std::vector<std::uint16_t> windows;  ///< From 1, as ClickHouse counts.
    std::vector<DateTime> times;

    void timed_columns(auto& column, const std::string& name) {
        columns(column, name);
        column(name + ".stack", stacks);
        column(name + ".window", windows);
        column(name + ".time", times);
    }
};

/// How far a recording has been sent. It is all that oppush needs in order to go on.
struct MinuteHead {
    static constexpr std::string_view table = "minutes";

    DateTime minute{};  ///< That its windows start in, or later if that one was taken.
    std::uint64_t version = 0;
    Id source = 0;
    Nanoseconds start = 0;  ///< This and the next are on the wall clock.
    Nanoseconds end = 0;
    Nanoseconds from = 0;  ///< This and the next count from the start of the recording.
    Nanoseconds to = 0;
    std::uint64_t position = 0;  ///< The samples that its session had stored by its end.
    std::uint64_t unsent = 0;    ///< Those that were pruned between the row before and this one.
    std::string state;           ///< Of the recording, when the row was sent.

    void columns(auto& column) {
        column("minute", minute);
        column("version", version);
        column("source", source);
        column("start_ns", start);
        column("end_ns", end);
        column("from_ns", from);
        column("to_ns", to);
        column("position", position);
        column("unsent", unsent);
        column("state", state);
    }
};

/// In the order that a recording passes through them, though a stopped one can run again.
enum class SentState : std::uint8_t { running, stopped, cut_short, finished };

constexpr std::string_view name_of(SentState state) {
    constexpr std::array<std::string_view, 4> names{"running", "stopped", "cut-short", "finished"};
    return names.at(static_cast<std::size_t>(state));
}

/// One that a later release added is the first.
template <class Enum>
Enum value_named(const std::string& name, Enum last) {
    auto value = static_cast<std::uint8_t>(last);
    while (value != 0 && name_of(static_cast<Enum>(value)) != name) {
        --value;
    }
    return static_cast<Enum>(value);
}

/// The windows of a recording that start in one minute. A row replaces any of the same recording and minute
/// that has a lower version, so sending one twice does no harm. One without a source only does that.
struct MinuteRow : MinuteHead {
    Date day{};
    Id recording = 0;
    Id directory = 0;            ///< The session directory, on that host.
    std::uint32_t number = 0;    ///< Of the recording, in its session.
    std::uint32_t interval = 0;  ///< The seconds until oppush means to send again.
    std::vector<std::string> warning_codes;
    std::vector<std::string> warning_messages;

    std::vector<Nanoseconds> window_starts;
    std::vector<Nanoseconds> window_ends;
    std::vector<std::string> account_names;
    std::vector<std::uint64_t> account_totals;
    std::vector<std::vector<std::uint64_t>> accounts_by_window;

    TimedCountArrays samples;
    TimedCountArrays late_wakes;
    CountArrays functions;  ///< `samples` again, summed over windows, callers and lines.

    void columns(auto& column) {
        column("day", day);
        column("recording", recording);
        MinuteHead::columns(column);
        column("directory", directory);
        column("number", number);
        column("interval_s", interval);
        column("warnings.code", warning_codes);
        column("warnings.message", warning_messages);
        column("windows.start_ns", window_starts);
        column("windows.end_ns", window_ends);
        column("accounts.name", account_names);
        column("accounts.total", account_totals);
        column("accounts.by_window", accounts_by_window);
        samples.timed_columns(column, "samples");
        late_wakes.timed_columns(column, "late_wakes");
        functions.columns(column, "functions");
    }
};

}  // namespace op::fleet
