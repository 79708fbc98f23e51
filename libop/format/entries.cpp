// The field numbers here are the file format. Add new ones; never change or reuse one.
#include "libop/format/entries.h"

#include "libop/format/frame_columns.h"
#include "libop/format/message.h"

namespace op {

// NOLINTBEGIN(misc-use-anonymous-namespace): these are found by argument, in the namespace of their types.
static void fields(auto& field, Separation& value) {
    field(1, value.library);
    field(2, value.kernel);
    field(3, value.thread);
    field(4, value.cpu);
}

static void fields(auto& field, EventInfo& value) {
    field(1, value.name);
    field(2, value.description);
    field(3, value.unit);
    field(4, value.count);
    field(5, value.unit_mask);
    field(6, value.kernel);
    field(7, value.user);
    field(8, value.is_wait);
    field(9, value.precision);
}

static void fields(auto& field, Recording& value) {
    field(1, value.version);
    field(2, value.host);
    field(3, value.boot_id);
    field(4, value.kernel_release);
    field(5, value.cpu_model);
    field(6, value.cpu_khz);
    field(7, value.cpu_count);
    field(8, value.start_wall_time);
    field(9, value.driver);
    field(10, value.sample_source);
    field(11, value.nmi);
    field(12, value.task_source);
    field(13, value.per_task);
    field(14, value.scope);
    field(15, value.target);
    field(16, value.events);
    field(17, value.separation);
    field(18, value.stack_depth);
    field(19, value.pid_namespace);
    field(20, value.has_arcs);
    field(21, value.directory_id);
    field(22, value.is_repeat);
    field(23, value.wait_source);
}

static void fields(auto& field, Warning& value) {
    field(1, value.code);
    field(2, value.message);
}

static void fields(auto& field, FileLength& value) {
    field(1, value.name);
    field(2, value.length);
}

static void fields(auto& field, RecordingEnd& value) {
    field(1, value.time);
    field(2, value.files);
}

static void fields(auto& field, TaskStart& value) {
    field(1, value.id);
    field(2, value.creator);
    field(3, value.process);
    field(4, value.kind);
    field(5, value.pid);
    field(6, value.tid);
    field(7, value.time);
    field(8, value.comm);
    field(9, value.clone_flags);
    field(10, value.system_call);
    field(11, value.kernel_thread);
    field(12, value.inferred);
    field(13, value.born);
    field(14, value.command_line);
    field(15, value.folded);
}

static void fields(auto& field, TaskRename& value) {
    field(1, value.task);
    field(2, value.time);
    field(3, value.comm);
}

static void fields(auto& field, TaskExec& value) {
    field(1, value.task);
    field(2, value.time);
    field(3, value.comm);
    field(4, value.executable);
    field(5, value.command_line);
    field(6, value.detached);
}

static void fields(auto& field, TaskExit& value) {
    field(1, value.task);
    field(2, value.time);
    field(3, value.wait_status);
    field(4, value.inferred);
}

static void fields(auto& field, JournalPage& value) {
    field(1, value.starts);
    field(2, value.renames);
    field(3, value.execs);
    field(4, value.exits);
}

static void fields(auto& field, FileStamp& value) {
    field(1, value.device);
    field(2, value.inode);
    field(3, value.size);
    field(4, value.modified);
    field(5, value.changed);
}

static void fields(auto& field, ImageInfo& value) {
    field(1, value.id);
    field(2, value.kind);
    field(3, value.path);
    field(4, value.build_id);
    field(5, value.stamp);
    field(6, value.load_address);
    field(7, value.code_stream);
    field(8, value.known_by_time);
    field(9, value.owner);
    field(10, value.hint);
    field(11, value.is_interpreter);
}

static void fields(auto& field, SourceFunction& value) {
    field(1, value.id);
    field(2, value.image);
    field(3, value.name);
    field(4, value.first_line);
}

static void fields(auto& field, CodeStream& value) {
    field(1, value.id);
    field(2, value.pid);
    field(3, value.problem);
    field(4, value.runtime);
    field(5, value.owner);
}

static void fields(auto& field, GeneratedLines& value) {
    field(1, value.offsets);
    field(2, value.lines);
    field(3, value.file_indexes);
    field(4, value.files);
}

static void fields(auto& field, CodeChange& value) {
    field(1, value.stream);
    field(2, value.start);
    field(3, value.size);
    field(4, value.earliest);
    field(5, value.latest);
    field(6, value.is_replacement);
}

static void fields(auto& field, GeneratedFunction& value) {
    field(1, value.stream);
    field(2, value.start);
    field(3, value.size);
    field(4, value.name);
    field(5, value.moved_from);
    field(6, value.earliest);
    field(7, value.latest);
    field(8, value.lines);
}

static void fields(auto& field, LoadedRange& value) {
    field(1, value.offset);
    field(2, value.start);
    field(3, value.size);
}

static void fields(auto& field, ImageContent& value) {
    field(1, value.image);
    field(2, value.hash);
    field(3, value.kept);
    field(4, value.symbols_hash);
    field(5, value.problem);
    field(6, value.functions_hash);
    field(7, value.segments);
}

static void fields(auto& field, Context& value) {
    field(1, value.id);
    field(2, value.task);
    field(3, value.executable);
    field(4, value.comm);
    field(5, value.cgroup);
}

static void fields(auto& field, WaitCause& value) {
    field(1, value.id);
    field(2, value.reason);
    field(3, value.waker);
    field(4, value.outsider);
    field(5, value.context);
    field(6, value.stack);
    field(7, value.site);
}

static void fields(auto& field, TablesPage& value) {
    const FrameColumns frames{&value.frames};
    field(1, value.images);
    field(2, value.contents);
    field(3, value.contexts);
    field(frames_field, frames);
    field(5, value.code_streams);
    field(6, value.generated_functions);
    field(7, value.code_changes);
    field(8, value.causes);
    field(9, value.source_functions);
}

struct TablesWithoutFrames : TablesPage {};

static void fields(auto& field, TablesWithoutFrames& value) {
    auto unless_frames = [&](std::uint32_t tag, auto& member) {
        if (tag != frames_field) {
            field(tag, member);
        }
    };
    fields(unless_frames, static_cast<TablesPage&>(value));
}

static void fields(auto& field, NamedCount& value) {
    field(1, value.name);
    field(2, value.count);
}

static void fields(auto& field, EventTotal& value) {
    field(1, value.count);
    field(2, value.running);
    field(3, value.enabled);
    field(4, value.throttled);
    field(5, value.overflowed);
    field(6, value.profiled);
    field(7, value.missed);
}

static void fields(auto& field, CpuTime& value) {
    field(1, value.user);
    field(2, value.system);
}

static void fields(auto& field, Window& value) {
    field(1, value.start);
    field(2, value.length);
    field(3, value.start_wall_time);
    field(4, value.sampling_time);
    field(5, value.events);
    field(6, value.charged);
    field(7, value.counters);
    field(8, value.stored_samples);
}

// NOLINTEND(misc-use-anonymous-namespace)

template <class Entry>
std::string encode_entry(const Entry& entry) {
    return message::Encoder::encode(entry);
}

template <class Entry>
std::optional<Entry> decode_entry(std::string_view payload) {
    Entry entry;
    if (!message::try_decode(payload, entry)) {
        return std::nullopt;
    }
    if constexpr (std::is_same_v<Entry, Recording>) {
        if (entry.events.size() > max_recorded_events) {
            return std::nullopt;
        }
    }
    return entry;
}

std::optional<TablesPage> decode_tables_without_frames(std::string_view payload) {
    return decode_entry<TablesWithoutFrames>(payload);
}

template std::string encode_entry(const Recording&);
template std::optional<Recording> decode_entry(std::string_view);
template std::string encode_entry(const Warning&);
template std::optional<Warning> decode_entry(std::string_view);
template std::string encode_entry(const RecordingEnd&);
template std::optional<RecordingEnd> decode_entry(std::string_view);
template std::string encode_entry(const JournalPage&);
template std::optional<JournalPage> decode_entry(std::string_view);
template std::string encode_entry(const TablesPage&);
template std::optional<TablesPage> decode_entry(std::string_view);
template std::string encode_entry(const Window&);
template std::optional<Window> decode_entry(std::string_view);

}  // namespace op
