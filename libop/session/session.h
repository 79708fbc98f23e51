// Everything in one or more sessions except the sample rows, as reports see it.
#pragma once

#include "libop/format/journal.h"
#include "libop/format/recording.h"
#include "libop/format/sample_block.h"
#include "libop/format/tables.h"
#include "libop/format/window.h"
#include "libop/session/generated_code.h"
#include "libop/session/named_code.h"
#include "libop/session/runtimes.h"

#include <algorithm>
#include <map>
#include <memory>
#include <string_view>

namespace op {

/// A task's journal entries, put together.
struct Task : TaskStart {
    std::uint32_t recording = 0;  ///< An index into Session::recordings.
    std::string last_comm = "[unknown]";
    std::vector<TaskExec> execs;
    std::optional<TaskExit> exit;
    bool lived_in_span = true;  ///< False only if the session was read for a span of time.
};

struct ImageSearch;

/// How far to trust what a session says about an image.
struct Provenance {
    uid_t session_owner = 0;   ///< Who could have forged it.
    bool is_original = false;  ///< The session is where it was recorded.
    bool is_of_command = false;

    friend bool operator==(const Provenance&, const Provenance&) = default;
};

struct Image : ImageInfo {
    /// Empty while the image is still being copied, or if the recorder was killed first.
    std::optional<ImageContent> content;
    std::string store_path;  ///< The image store that `content` refers to.
    /// If not empty, the image is a source file or one process's generated code, and its rows' offsets index
    /// this.
    GeneratedPlaces generated;
    std::shared_ptr<const NamedCode> named;  ///< Set for a fleet's image. Its rows' offsets index this.
    const JitRuntime* runtime = &runtime_named("");  ///< That made the generated code.
    std::shared_ptr<const ImageSearch> search;       ///< Where else its file may be. Can be null.
    Provenance provenance;

    // The reader sets these for an image whose session's format cannot describe it in the usual way.
    /// Its file is verified by this modification time, in seconds, for want of a hash. 0 if it is unknown.
    std::optional<std::uint64_t> required_time;
    std::string file_path;            ///< Where its file was, if `path` is only a label.
    bool is_kernel_file = false;      ///< It is kernel code whose names are in a file, not in a kept table.
    std::string_view why_no_symbols;  ///< As a clause.

    /// Of its content. Empty if the session has none.
    [[nodiscard]] std::string hash() const { return content ? content->hash : ""; }

    /// Differs between two builds at one path. Empty if the session cannot tell them apart.
    [[nodiscard]] std::string build_identity() const;
};

enum class RecordingState : std::uint8_t { finished, running, cut_short };

struct EventSum {
    std::uint64_t samples = 0;
    std::uint64_t weight = 0;
};

struct WindowSpan {
    Nanoseconds start = 0;
    Nanoseconds length = 0;
    Nanoseconds start_wall_time = 0;
    bool was_sampling = true;
};

/// On the wall clock, up to but not including `to`.
struct WallSpan {
    Nanoseconds from = 0;
    Nanoseconds to = 0;
};

/// A requested span, widened to whole windows.
struct UsedSpan : WallSpan {
    std::uint64_t windows = 0;
    Nanoseconds recorded = 0;  ///< The sum of their lengths.
};

/// What --max-size and --max-age have dropped.
struct PrunedPart {
    std::uint64_t samples = 0;
    std::uint64_t windows = 0;
    Nanoseconds until = 0;  ///< On the wall clock.
};

/// What a recording lacks because another profiler made it. The reader fills it in, so that reports need not
/// know of other profilers.
struct FormatLimits {
    bool has_exits = true;
    std::string_view why_no_stacks;  ///< A whole warning.
    std::string_view why_empty;      ///< This and the next explain a recording that has no samples.
    std::string_view cure_if_empty;
};

struct StoredRecording : Recording {
    StoredRecording() = default;
    explicit StoredRecording(const Recording& recording);

    void add(const Window& window);
    /// `block.event` indexes the recording's own events.
    void add(const SampleBlock& block);

    RecordingState state = RecordingState::cut_short;
    FormatLimits limits;
    std::map<std::string, std::string> labels;  ///< In a fleet: those that oppush was given.
    std::vector<std::uint32_t> event_indexes;   ///< Where each of its events is in Session::events.

    std::vector<EventSum> sampled;  ///< For each of its events, once its samples have been read.

    std::vector<WindowSpan> windows;

    // The sums of its windows.
    Nanoseconds duration = 0;
    Nanoseconds sampling_time = 0;
    std::vector<EventTotal> event_totals;
    std::optional<CpuTime> charged;
    std::map<std::string, std::uint64_t> counters;
};

/// What is known of sums from a fleet's servers, which have no tasks, CPUs or addresses.
struct FleetFacts {
    bool has_all_detail =
        true;       ///< If not, rows tell hosts and cgroups apart only where a report groups by them.
    WallSpan time;  ///< If the query asked for times, they are a grid over this.
    Nanoseconds slot_length = second;
    /// For a comparison with filters, by recording: whether they keep any of its samples.
    std::vector<bool> matching_recordings;
    std::vector<bool> idle_causes;  ///< By CauseId: the host judged that its threads were waiting for work.
};

/// Every id in here is valid in its table. What was lost to damage is `none`, with a warning.
struct Session {
    std::vector<StoredRecording> recordings;
    std::vector<EventInfo> events;  ///< Events with the same name and mask are merged.
    IdTable<TaskId, Task> tasks;    ///< In order of creation: a creator comes before what it made.
    IdTable<ContextId, Context> contexts;
    IdTable<ImageId, Image> images;       ///< Images with the same path and content are merged.
    IdTable<StackId, StackFrame> stacks;  ///< Callers come first. It grows while samples are read.
    IdTable<CauseId, WaitCause> causes;   ///< It grows likewise.
    std::vector<Warning> warnings;
    /// Set if it was read for a span of time. It then has only that span's recordings and windows.
    std::optional<UsedSpan> span;
    PrunedPart pruned;  ///< Empty if the span starts later.
    std::optional<FleetFacts> fleet;
    std::vector<std::string> other_hosts;  ///< Those whose recordings were not chosen.

    /// The sum of the counters whose names start with `prefix`, such as counter_group::lost.
    [[nodiscard]] std::uint64_t counted(std::string_view prefix) const;

    /// Whatever any of its recordings asked for.
    [[nodiscard]] Separation separation() const;

    /// Adds it unless it is there already.
    void warn(Warning warning);
};

[[nodiscard]] inline bool has_stacks(const Recording& recording) {
    return recording.stack_depth != 0;
}

[[nodiscard]] inline bool has_waits(const Recording& recording) {
    return std::ranges::any_of(recording.events, &EventInfo::is_wait);
}

/// What a task was doing when the event sampled it.
[[nodiscard]] inline TaskState state_of(const EventInfo& event) {
    if (!event.is_wait) {
        return TaskState::running;
    }
    return event.name == name_of(TaskState::runnable) ? TaskState::runnable : TaskState::blocked;
}

/// Whether any of its recordings has stacks.
[[nodiscard]] inline bool has_stacks(const Session& session) {
    return std::ranges::any_of(session.recordings, [](const Recording& each) { return has_stacks(each); });
}

[[nodiscard]] inline bool all_have_stacks(const Session& session) {
    return std::ranges::all_of(session.recordings, [](const Recording& each) { return has_stacks(each); });
}

}  // namespace op
