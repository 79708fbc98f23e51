#include "daemon/retain/table_plan.h"

#include "libop/format/entries.h"
#include "libop/images/image_store.h"

#include <ranges>

namespace op {

std::uint64_t TablePlan::intern(const std::string& text) {
    return interned_.try_emplace(text, interned_.size()).first->second;
}

void TablePlan::add(const TablesPage& page, std::uint64_t stored_size, const TaskPlan& tasks) {
    stored_size_ += stored_size;
    stored_entries_ += page.size();
    stored_frames_ += page.frames.size();
    for (const ImageInfo& image : page.images) {
        unmerged_images_[image.id].images = {image};
    }
    for (const ImageContent& content : page.contents) {
        if (const auto image = unmerged_images_.find(content.image); image != unmerged_images_.end()) {
            image->second.contents = {content};
        }
    }
    for (const Context& context : page.contexts) {
        const TaskId task = tasks.canonical(context.task);
        const EntryKey key{number_of(task), intern(context.executable), intern(context.comm),
                           intern(context.cgroup)};
        contexts_.add(known_contexts_, key, {.id = context.id, .task = task});
    }
    for (const CodeStream& stream : page.code_streams) {
        streams_[stream.id].pid = stream.pid;
    }
    for (const GeneratedFunction& function : page.generated_functions) {
        streams_[function.stream].history.add(function);
        ++streams_[function.stream].entries;
    }
    for (const CodeChange& change : page.code_changes) {
        streams_[change.stream].history.add_change(change);
        ++streams_[change.stream].entries;
    }
}

void TablePlan::begin_frames(std::size_t all_frames, const FrameLimits& limits) {
    known_contexts_ = {};
    merge_images();
    frames_ = FramePlan(stored_frames_, all_frames, limits);
}

void TablePlan::merge_images() {
    tsl::robin_map<std::string, std::uint32_t> known;
    for (auto& [id, page] : std::exchange(unmerged_images_, {})) {
        ImageInfo& info = page.images.front();
        PlannedImage image{.id = id, .code_stream = info.code_stream, .load_address = info.load_address};
        image.is_source = info.kind == ImageKind::source;
        if (image.is_source) {
            info.stamp = {};  // It is only when the file was first seen.
        }
        // An image whose content is not yet known keeps its id in the key, so it is never merged.
        if (!page.contents.empty() || info.kind == ImageKind::anonymous || image.is_source) {
            info.id = ImageId::none;
        }
        for (ImageContent& content : page.contents) {
            content.image = ImageId::none;
            image.kept_files = stored_names(content);
        }
        images_.add(known, encode_entry(page), std::move(image));
    }
}

FileOffset TablePlan::use(ImageId image, FileOffset offset, WindowRank rank) {
    const PlannedImage* planned = images_.find(image);
    if (planned == nullptr || !planned->is_source) {
        return offset;
    }
    const auto [function, line] = SourcePosition::at(offset);
    return SourcePosition{functions_.use(function, rank), line}.offset();
}

void TablePlan::add_frames(const TablesPage& page) {
    for (const SourceFunction& function : page.source_functions) {
        const EntryKey key{number_of(images_.canonical(function.image)), intern(function.name),
                           function.first_line};
        functions_.add(known_functions_, key, {.id = function.id});
    }
    for (StackFrame frame : page.frames) {
        make_canonical(frame);
        const PlannedImage* image = images_.find(frame.image);
        if (frames_.add(frame, static_cast<std::uint32_t>(intern(frame.cut_reason))) &&
            frame.caller < frame.id &&
            (timed_frames_.contains(frame.caller) || (image != nullptr && image->code_stream != 0))) {
            timed_frames_[frame.id] = {frame.caller, frame.image, frame.offset};
        }
    }
    for (WaitCause cause : page.causes) {
        make_canonical(cause);
        const PlannedCause planned{cause};
        cause.id = CauseId::none;
        causes_.add(known_causes_, std::move(cause), planned);
    }
}

void TablePlan::end_frames() {
    frames_.end_adding();
    known_causes_ = {};
    known_functions_ = {};
}

void TablePlan::make_canonical(StackFrame& frame) {
    frame.offset = use(frame.image, frame.offset, never_used);
    frame.caller = frames_.canonical(frame.caller);
    frame.image = images_.canonical(frame.image);
}

void TablePlan::make_canonical(WaitCause& cause) {
    cause.context = contexts_.canonical(cause.context);
    cause.stack = frames_.canonical(cause.stack);
    cause.site = frames_.canonical(cause.site);
}

void TablePlan::use(SampleBlock& block, WindowRank rank) {
    block.image = images_.use(block.image, rank);
    for (SampleRow& row : block.rows) {
        row.offset = use(block.image, row.offset, rank);
        row.hidden_frames = frames_.use(row.hidden_frames, rank);
        row.context = contexts_.use(row.context, rank);
        row.stack = frames_.use(row.stack, rank);
        row.cause = causes_.use(row.cause, rank);
    }
}

bool TablePlan::has_same_name(ImageId image, FileOffset offset, const SampleBlock& block,
                              const Window& window) {
    const PlannedImage* planned = images_.find(image);
    const auto stream = planned != nullptr ? streams_.find(planned->code_stream) : streams_.end();
    if (stream == streams_.end()) {
        return true;
    }
    const auto name_during = [&](Nanoseconds start, Nanoseconds length) {
        const GeneratedFunction* function =
            stream->second.history.function_at(planned->load_address + offset.value, start, start + length);
        return function != nullptr ? std::string_view(function->name) : std::string_view();
    };
    return name_during(block.window_start, block.window_length) == name_during(window.start, window.length);
}

bool TablePlan::can_widen(const SampleBlock& block, const SampleRow& row, const Window& window) {
    if (streams_.empty()) {
        return true;
    }
    for (auto frame = timed_frames_.find(row.stack); frame != timed_frames_.end();
         frame = timed_frames_.find(frame->second.caller)) {
        if (!has_same_name(frame->second.image, frame->second.offset, block, window)) {
            return false;
        }
    }
    return has_same_name(block.image, row.offset, block, window);
}

void TablePlan::pass_uses_to_wakers() {
    for (const PlannedCause& cause : causes_.all()) {
        contexts_.use(cause.context, cause.last_use);
        frames_.use(cause.stack, cause.last_use);
        frames_.use(cause.site, cause.last_use);
    }
}

void TablePlan::pass_uses_to_callers(const TablesPage& page) {
    for (const StackFrame& frame : std::views::reverse(page.frames)) {
        if (const WindowRank last_use = frames_.last_use(frame.id); last_use != never_used) {
            frames_.use(frame.caller, last_use);
            use(images_.use(frame.image, last_use), frame.offset, last_use);
        }
    }
}

void TablePlan::propagate_uses(TaskPlan& tasks, const RememberedTasks& remembered) {
    for (const PlannedContext& context : contexts_.all()) {
        tasks.use(context.task, context.last_use);
    }
    for (const PlannedImage& image : images_.all()) {
        if (const auto stream = streams_.find(image.code_stream); stream != streams_.end()) {
            note_use(stream->second.last_use, image.last_use);
        }
    }
    // A runtime announces its code only once, so keep the names while its process lives.
    for (auto& [id, stream] : streams_) {
        note_use(stream.last_use, remembered.pids.contains(stream.pid) ? still_in_use : never_used);
    }
}

void TablePlan::add_costs(CostByWindow& costs) const {
    const std::uint64_t entry_size = stored_size_ / std::max<std::uint64_t>(stored_entries_, 1) + 1;
    const auto add_entry = [&](const auto& entry) { costs.add(entry.last_use, entry_size); };
    std::ranges::for_each(images_.all(), add_entry);
    std::ranges::for_each(images_.all(), add_entry);  // Its content.
    std::ranges::for_each(contexts_.all(), add_entry);
    std::ranges::for_each(functions_.all(), add_entry);
    frames_.add_costs(costs, entry_size);
    std::ranges::for_each(causes_.all(), add_entry);
    for (const auto& [id, stream] : streams_) {
        costs.add(stream.last_use, stream.entries * entry_size);
    }
}

void TablePlan::add_kept_files(std::map<std::string, WindowRank>& last_uses) const {
    for (const PlannedImage& image : images_.all()) {
        for (const std::string& name : image.kept_files) {
            note_use(last_uses[name], image.last_use);
        }
    }
}

void TablePlan::rewrite(TablesPage& page, const TaskPlan& tasks, WindowRank first_kept) {
    const auto is_stream_dropped = [&](std::uint32_t id) { return streams_[id].last_use < first_kept; };
    std::erase_if(page.images,
                  [&](const ImageInfo& image) { return images_.is_dropped(image.id, first_kept); });
    std::erase_if(page.contents,
                  [&](const ImageContent& content) { return images_.is_dropped(content.image, first_kept); });
    std::erase_if(page.contexts,
                  [&](const Context& context) { return contexts_.is_dropped(context.id, first_kept); });
    std::erase_if(page.frames,
                  [&](const StackFrame& frame) { return frames_.last_use(frame.id) < first_kept; });
    std::erase_if(page.code_streams, [&](const CodeStream& stream) { return is_stream_dropped(stream.id); });
    std::erase_if(page.generated_functions,
                  [&](const GeneratedFunction& code) { return is_stream_dropped(code.stream); });
    std::erase_if(page.code_changes,
                  [&](const CodeChange& change) { return is_stream_dropped(change.stream); });
    std::erase_if(page.causes,
                  [&](const WaitCause& cause) { return causes_.is_dropped(cause.id, first_kept); });
    std::ranges::for_each(page.causes, [this](WaitCause& cause) { make_canonical(cause); });
    for (Context& context : page.contexts) {
        context.task = tasks.canonical(context.task);
    }
    std::erase_if(page.source_functions, [&](const SourceFunction& function) {
        return functions_.is_dropped(function.id, first_kept);
    });
    for (SourceFunction& function : page.source_functions) {
        function.image = images_.canonical(function.image);
    }
    std::ranges::for_each(page.frames, [this](StackFrame& frame) { make_canonical(frame); });
}

}  // namespace op
