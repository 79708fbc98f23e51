#include "libop/reader/recording_merger.h"

#include "libop/base/content_hash.h"
#include "libop/base/file_owner.h"
#include "libop/images/image_store.h"
#include "libop/session/same_task.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace op {
namespace {

/// Finds or adds the session's event. Two that differ only in count are merged, unless one recording has
/// both: `taken` holds the indexes that this recording already uses.
std::uint32_t event_index(std::vector<EventInfo>& events, const EventInfo& event,
                          const std::vector<std::uint32_t>& taken) {
    const auto fits = [&](const EventInfo& other) {
        return other.name == event.name && other.unit_mask == event.unit_mask &&
               (other.count == event.count || std::ranges::count(taken, &other - events.data()) == 0);
    };
    auto found = std::ranges::find_if(
        events, [&](const EventInfo& other) { return fits(other) && other.count == event.count; });
    found = found != events.end() ? found : std::ranges::find_if(events, fits);
    if (found == events.end()) {
        found = events.insert(found, event);
    }
    found->kernel |= event.kernel;
    found->user |= event.user;
    return static_cast<std::uint32_t>(found - events.begin());
}

std::string identity_of(const Image& image, bool joins_copies) {
    if (!image.hash().empty()) {
        return fmt::format("{} {}", image.hash(),
                           joins_copies && image.kind == ImageKind::file ? "" : image.path);
    }
    if (image.known_by_time) {
        return fmt::format("time {}:{}:{} {}", static_cast<int>(image.kind), *image.known_by_time,
                           image.content ? image.content->symbols_hash : "", image.path);
    }
    // Files whose content was lost cannot be told apart, so those of one path are one image.
    const bool is_lost = image.kind == ImageKind::file && image.content &&
                         image.content->functions_hash.empty() && image.stamp.size <= max_hashed_size;
    const FileStamp stamp = is_lost ? FileStamp{} : image.stamp;
    return fmt::format("{}:{}:{}:{}:{}:{} {}", static_cast<int>(image.kind), stamp.device, stamp.inode,
                       stamp.changed, image.load_address.value,
                       image.content ? image.content->symbols_hash : "", image.path);
}

/// Hashes become file names, so an untrusted session must not be able to put a path there.
bool is_well_formed(const ImageContent& content) {
    return (content.hash.empty() || is_content_hash(content.hash)) &&
           std::ranges::all_of(table_hashes(content), is_content_hash);
}

int completeness(const Image& image) {
    if (!image.content) {
        return -1;
    }
    const ImageContent& content = *image.content;
    return (content.kept ? 4 : 0) + (content.functions_hash.empty() ? 0 : 2) +
           (content.symbols_hash.empty() ? 0 : 1);
}

}  // namespace

RecordingMerger::RecordingMerger(Session& session, MergeIndex& shared, const Recording& recording)
    : session_(&session),
      shared_(&shared),
      with_stacks_(shared.with_stacks),
      with_hidden_frames_(shared.with_hidden_frames),
      index_(static_cast<std::uint32_t>(session.recordings.size())) {
    StoredRecording stored(recording);
    for (const EventInfo& event : recording.events) {
        stored.event_indexes.push_back(event_index(session.events, event, stored.event_indexes));
    }

    session.recordings.push_back(std::move(stored));
}

template <class Id>
Id RecordingMerger::find(const HashMap<Id, Id>& ids, Id stored) {
    const auto found = ids.find(stored);
    if (found != ids.end()) {
        return found->second;
    }
    has_lost_entries_ |= stored != Id::none;
    return Id::none;
}

void RecordingMerger::rename(TaskId task, Nanoseconds time, const std::string& comm) {
    Nanoseconds& named_at = named_at_[task];
    if (time >= named_at) {
        named_at = time;
        session_->tasks[task].last_comm = comm;
    }
}

TaskId RecordingMerger::find_in_other_recordings(const TaskStart& start) const {
    const Recording& ours = session_->recordings[index_];
    const auto [first, last] = shared_->long_lived_tasks.equal_range(start.tid);
    const auto found = std::find_if(first, last, [&](const auto& entry) {
        const Task& task = session_->tasks[entry.second];
        const Recording& theirs = session_->recordings[task.recording];
        return task.recording != index_ && shares_pids(theirs, ours) && start.folded == 0 &&
               task.folded == 0 && task.pid == start.pid && is_same_birth(task.born, start.born);
    });
    return found == last ? TaskId::none : found->second;
}

void RecordingMerger::add(const JournalPage& page) {
    auto& tasks = session_->tasks;
    for (const TaskStart& start : page.starts) {
        if (const TaskId known = find_in_other_recordings(start); known != TaskId::none) {
            tasks_[start.id] = known;
            rename(known, start.time, start.comm);
            continue;
        }
        const TaskId creator = find(tasks_, start.creator);
        const TaskId process = start.process == start.id ? TaskId::none : find(tasks_, start.process);
        const TaskId id = tasks.add({start, index_, start.comm});
        tasks[id].id = id;
        tasks[id].creator = creator;
        tasks[id].process = process == TaskId::none ? id : process;
        tasks_[start.id] = id;
        unshared_tasks_.push_back(id);
    }
    for (TaskExec exec : page.execs) {
        exec.task = find(tasks_, exec.task);
        if (exec.task != TaskId::none) {
            rename(exec.task, exec.time, exec.comm);
            tasks[exec.task].execs.push_back(exec);
        }
    }
    for (const TaskRename& change : page.renames) {
        if (const TaskId task = find(tasks_, change.task); task != TaskId::none) {
            rename(task, change.time, change.comm);
        }
    }
    for (TaskExit exit : page.exits) {
        exit.task = find(tasks_, exit.task);
        if (exit.task != TaskId::none) {
            // A task's times count from the start of the recording that first saw it.
            const Nanoseconds first_start = session_->recordings[tasks[exit.task].recording].start_wall_time;
            exit.time += std::max(session_->recordings[index_].start_wall_time, first_start) - first_start;
            tasks[exit.task].exit = exit;
        }
    }
}

void RecordingMerger::add(const TablesPage& page) {
    for (const ImageInfo& image : page.images) {
        waiting_images_[image.id] = Image{image};
    }
    for (const ImageContent& content : page.contents) {
        const auto image = waiting_images_.find(content.image);
        if (image != waiting_images_.end() && is_well_formed(content)) {
            image->second.content = content;
        }
    }
    for (const Context& stored : page.contexts) {
        const ContextId id = session_->contexts.add(stored);
        session_->contexts[id].id = id;
        session_->contexts[id].task = find(tasks_, stored.task);
        contexts_[stored.id] = id;
        added_contexts_.push_back(id);
    }
    for (const CodeStream& stream : page.code_streams) {
        streams_[stream.id].info = stream;
    }
    for (const GeneratedFunction& function : page.generated_functions) {
        streams_[function.stream].history.add(function);
    }
    for (const CodeChange& change : page.code_changes) {
        streams_[change.stream].history.add_change(change);
    }
    for (const WaitCause& cause : page.causes) {
        causes_[cause.id] = cause;
    }
    for (const SourceFunction& function : page.source_functions) {
        source_functions_[function.id] = function;
    }
    waiting_frames_.insert(waiting_frames_.end(), page.frames.begin(), page.frames.end());
}

void RecordingMerger::add(const Window& window) {
    session_->recordings[index_].add(window);
}

void RecordingMerger::share_long_lived_tasks() {
    for (const TaskId id : std::exchange(unshared_tasks_, {})) {
        if (const Task& task = session_->tasks[id]; !task.exit || task.kind == TaskKind::existing) {
            shared_->long_lived_tasks.emplace(task.tid, id);
        }
    }
}

/// A runtime keeps its code in many ranges, and moves functions between them. They become one image.
void RecordingMerger::add_generated_code(const std::string& store_path, const Provenance& provenance) {
    std::map<std::uint32_t, std::vector<Image>> by_stream;
    std::erase_if(waiting_images_, [&](const auto& entry) {
        const auto stream = streams_.find(entry.second.code_stream);
        const bool is_runtime = stream != streams_.end() &&
                                (!stream->second.history.empty() || !stream->second.info.problem.empty());
        if (is_runtime) {
            by_stream[stream->first].push_back(entry.second);
        }
        return is_runtime;
    });
    const Recording& recording = session_->recordings[index_];
    for (const auto& [id, ranges] : by_stream) {
        Stream& stream = streams_[id];
        ImageId& merged = shared_->images[fmt::format("generated {} {} {}", recording.boot_id,
                                                      recording.pid_namespace, stream.info.pid)];
        if (merged == ImageId::none) {
            const auto [lowest, highest] = std::ranges::minmax_element(ranges, {}, &Image::load_address);
            Image image{{.kind = ImageKind::anonymous,
                         .path = anonymous_label("anon", stream.info.pid, lowest->load_address,
                                                 highest->load_address + highest->stamp.size)}};
            image.id = merged = static_cast<ImageId>(session_->images.id_limit());
            image.store_path = store_path;
            image.runtime = &runtime_named(stream.info.runtime);
            image.owner = stream.info.owner;
            image.provenance = provenance;
            session_->images.add(std::move(image));
        }
        if (session_->images[merged].owner != stream.info.owner) {
            session_->images[merged].owner = any_user;
        }
        if (!stream.info.problem.empty()) {
            session_->images[merged].content = ImageContent{.image = merged, .problem = stream.info.problem};
        }
        for (const Image& range : ranges) {
            images_[range.id] = merged;
            generated_ranges_[range.id] = {range.load_address, &stream.history};
        }
    }
}

FileOffset RecordingMerger::place_generated_code(ImageId image, FileOffset offset, const SampleBlock& block) {
    const auto range = generated_ranges_.find(image);
    if (range == generated_ranges_.end()) {
        return offset;
    }
    const RuntimeAddress address = range->second.start + offset.value;
    return session_->images[images_[image]].generated.offset_of(
        address, range->second.history->function_at(address, block.window_start,
                                                    block.window_start + block.window_length));
}

FileOffset RecordingMerger::place_source(ImageId image, FileOffset offset) {
    Image& file = session_->images[find(images_, image)];
    if (file.kind != ImageKind::source) {
        return offset;
    }
    const SourcePosition position = SourcePosition::at(offset);
    const auto function = source_functions_.find(position.function);
    if (function == source_functions_.end() || function->second.image != image) {
        has_lost_entries_ = true;
        return file.generated.offset_of({}, 0, file.path);
    }
    const auto [known, is_new] = source_offsets_.try_emplace(offset);
    if (is_new) {
        known.value() = file.generated.offset_of(function->second, position.line, file.path);
    }
    return known->second;
}

StackId RecordingMerger::add_frame(StackFrame frame) {
    if (frame.is_hidden && !with_hidden_frames_) {
        return frame.caller;
    }
    frame.id = static_cast<StackId>(session_->stacks.id_limit());
    return session_->stacks.add(std::move(frame));
}

/// A lost stack becomes a truncation mark, since an empty stack would look complete.
StackId RecordingMerger::find_stack(StackId stored) {
    const StackId found = stored == StackId::none ? stored : find(stacks_, stored);
    if (found != StackId::none || stored == StackId::none) {
        return found;
    }
    if (lost_mark_ == StackId::none) {
        lost_mark_ = add_frame({.cut_reason = "damaged"});
    }
    return lost_mark_;
}

StackId RecordingMerger::find_timed_stack(StackId stored, const SampleBlock& block) {
    std::vector<StackFrame> unplaced;
    for (auto frame = timed_frames_.find(stored);
         frame != timed_frames_.end() && !timed_in_block_.contains(stored);
         frame = timed_frames_.find(stored)) {
        stored = unplaced.emplace_back(frame->second).caller;
    }
    const auto known = timed_in_block_.find(stored);
    StackId id = known != timed_in_block_.end() ? known->second : find_stack(stored);
    for (StackFrame& frame : std::views::reverse(unplaced)) {
        frame.offset = place_source(frame.image, place_generated_code(frame.image, frame.offset, block));
        frame.image = find(images_, frame.image);
        frame.caller = id;
        StackId& placed = placed_frames_[{frame.caller, frame.image, frame.offset, frame.is_hidden}];
        placed = placed != StackId::none ? placed : add_frame(frame);
        id = timed_in_block_[frame.id] = placed;
    }
    return id;
}

StackId RecordingMerger::place_stack(StackId stored, const SampleBlock& block) {
    return timed_frames_.empty() ? find_stack(stored) : find_timed_stack(stored, block);
}

/// One that was lost has no reason and no waker, but its rows are still waits.
CauseId RecordingMerger::find_cause(CauseId stored, const SampleBlock& block) {
    const auto found = causes_.find(stored);
    has_lost_entries_ |= found == causes_.end();
    const WaitCause lost;
    const WaitCause& cause = found != causes_.end() ? found->second : lost;
    const StackId stack = place_stack(cause.stack, block);
    CauseId& id = placed_causes_[{stored, stack}];
    if (id == CauseId::none) {
        id = static_cast<CauseId>(session_->causes.id_limit());
        session_->causes.add({id, cause.reason, cause.waker, cause.outsider, find(contexts_, cause.context),
                              stack, place_stack(cause.site, block)});
    }
    return id;
}

void RecordingMerger::add_image(ImageId stored, Image image) {
    auto [entry, is_new] = shared_->images.try_emplace(identity_of(image, shared_->joins_copies));
    if (is_new) {
        entry.value() = session_->images.add({});
    }
    image.id = entry->second;
    images_[stored] = image.id;
    if (image.content) {
        image.content->image = image.id;
    }
    Image& known = session_->images[image.id];
    if (!is_new && image.path != known.path) {
        shared_->other_paths[known.path].insert(std::exchange(image.path, known.path));
    }
    if (!is_new && image.kind == ImageKind::source) {
        known.owner =
            known.owner == image.owner && known.provenance == image.provenance ? known.owner : any_user;
    } else if (is_new || completeness(image) > completeness(known)) {
        known = std::move(image);
    }
}

void RecordingMerger::rename_programs(const std::map<std::string, std::set<std::string>>& paths) {
    for (const ContextId id : added_contexts_) {
        std::string& program = session_->contexts[id].executable;
        // If several builds ran from one path, it is unknown which of them a context ran.
        if (const auto found = paths.find(program); found != paths.end() && found->second.size() == 1) {
            program = *found->second.begin();
        }
    }
}

void RecordingMerger::add_images(const std::string& store_path, const Provenance& provenance) {
    add_generated_code(store_path, provenance);
    std::map<std::string, std::set<std::string>> paths;
    for (auto& [stored_id, image] : std::exchange(waiting_images_, {})) {
        image.store_path = store_path;
        image.provenance = provenance;
        add_image(stored_id, image);
        paths[image.path].insert(session_->images[images_[stored_id]].path);
    }
    if (shared_->joins_copies) {
        rename_programs(paths);
    }
    for (StackFrame& frame : std::exchange(waiting_frames_, {})) {
        const StackId stored_id = frame.id;
        // A caller comes first, so a damaged file cannot make a loop.
        if (frame.caller < stored_id &&
            (generated_ranges_.contains(frame.image) || timed_frames_.contains(frame.caller))) {
            timed_frames_[stored_id] = std::move(frame);
            continue;
        }
        if (generated_ranges_.contains(frame.image)) {
            continue;  // Its offset cannot be translated, so it counts as lost.
        }
        if (frame.is_hidden && !with_hidden_frames_ && !stacks_.contains(frame.caller)) {
            continue;  // It is beneath a row, not in a stack.
        }
        frame.caller = find_stack(frame.caller);
        frame.offset = place_source(frame.image, frame.offset);
        frame.image = find(images_, frame.image);
        stacks_[stored_id] = add_frame(std::move(frame));
    }
}

bool RecordingMerger::translate(SampleBlock& block) {
    const std::vector<std::uint32_t>& events = session_->recordings[index_].event_indexes;
    if (block.event >= events.size()) {
        return false;
    }
    session_->recordings[index_].add(block);
    block.event = events[block.event];
    if (generated_ranges_.contains(block.image) ||
        session_->images[find(images_, block.image)].kind == ImageKind::source) {
        for (SampleRow& row : block.rows) {
            row.offset = place_source(block.image, place_generated_code(block.image, row.offset, block));
        }
    }
    timed_in_block_ = {};
    block.image = find(images_, block.image);
    ContextId last_stored{};
    ContextId last_found{};
    for (SampleRow& row : block.rows) {
        if (row.context != last_stored) {
            last_stored = row.context;
            last_found = find(contexts_, row.context);
        }
        row.context = last_found;
        if (!with_stacks_) {
            row.stack = StackId::none;
        } else if (row.stack != StackId::none) {
            row.stack = place_stack(row.stack, block);
        }
        row.hidden_frames = with_hidden_frames_ ? find(stacks_, row.hidden_frames) : StackId::none;
        if (row.cause != CauseId::none) {
            row.cause = with_stacks_ ? find_cause(row.cause, block) : CauseId::none;
        }
    }
    return true;
}

}  // namespace op
