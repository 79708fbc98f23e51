#include "daemon/pipeline/code_streams.h"

#include "libop/base/file_owner.h"

#include <algorithm>

namespace op {

void CodeStreams::restart(Nanoseconds origin) {
    const std::uint32_t last_id = last_id_;  // Images remember their stream, so no id may come twice.
    *this = CodeStreams(*host_);
    last_id_ = last_id;
    origin_ = origin;
}

CodeStreams::Stream& CodeStreams::stream_of(LiveProcess& process, const Mapping& mapping, Nanoseconds time) {
    // The weak pointer keeps the key from being reused.
    if (const auto known = streams_.find(process.space.get()); known != streams_.end()) {
        return known->second;
    }
    const std::shared_ptr<const JitProcess>& home = mapping.image->jit_process;
    const std::uint32_t pid = process.space_owner();
    auto source =
        std::make_shared<JitSource>(pid, home && home->pid == pid ? home : nullptr, process.program_began);
    Stream& stream =
        streams_.emplace(process.space.get(), Stream{++last_id_, pid, process.space, std::move(source), time})
            .first->second;
    read_stream(stream, true);
    return stream;
}

std::uint32_t CodeStreams::note_sample(LiveProcess& process, RuntimeAddress address, const Sample& sample) {
    AddressSpace& space = *process.space;
    const Mapping* mapping = space.find(address);
    Stream& stream = stream_of(process, *mapping, sample.time);
    stream.is_busy = true;
    stream.sampled_chunks.insert(CodeChange::chunk_of(address).value);
    stream.sampled_tid = sample.task.tid;
    // The image may be shared with the process that forked this one.
    if (mapping->image->info.code_stream != stream.id) {
        Mapping own = *mapping;
        // What a parent put there has no name here, and must not take that of the child's next function.
        if (own.image->mapped_by != stream.pid) {
            functions_.push_back({.stream = stream.id, .start = own.start, .size = own.end - own.start});
        }
        MappedImage image = anonymous_image(stream.pid, own.start, own.end, own.image->anonymous_name);
        image.info.code_stream = stream.id;
        own.image = share_image(std::move(image));
        own.offset = {};
        space.add(std::move(own));
    }
    return slice_for(stream, sample.time);
}

SampledCode CodeStreams::code_of(const AddressSpace& space) const {
    const auto stream = streams_.empty() ? streams_.end() : streams_.find(&space);
    return stream != streams_.end()
               ? SampledCode{&space.mappings(), &stream->second.unwind_tables, stream->second.frames}
               : SampledCode{&space.mappings()};
}

std::uint32_t CodeStreams::slice_for(Stream& stream, Nanoseconds time) {
    const auto next_change = stream.changes.upper_bound(time);
    if (stream.slice == 0 || time >= stream.slice_end || next_change != stream.changes.begin()) {
        stream.changes.erase(stream.changes.begin(), next_change);
        // A runtime may write its names late. Slices are short at first, when most code is compiled.
        stream.slice_end =
            !stream.has_file
                ? UINT64_MAX
                : time + std::max(2 * millisecond, (time - std::min(time, stream.first_sample)) / 64);
        slices_.push_back({since_origin(time), since_origin(time)});
        stream.slice = static_cast<std::uint32_t>(slices_.size());
    }
    TimeSlice& slice = slices_[stream.slice - 1];
    slice = {std::min(slice.first, since_origin(time)), std::max(slice.last, since_origin(time))};
    return stream.slice;
}

void CodeStreams::read_stream(Stream& stream, bool must_search) {
    const std::shared_ptr<AddressSpace> space = stream.space.lock();
    const Nanoseconds now = record_clock_now();
    JitQuery query{.has_ended = !space,
                   .looks_for_files = must_search || !space || now >= stream.next_search,
                   .sampled_tid = stream.sampled_tid};
    for (const std::uint64_t chunk : std::exchange(stream.sampled_chunks, {})) {
        query.sampled_chunks.push_back({chunk});
    }
    if (query.looks_for_files && space) {
        stream.next_search = now + 200 * millisecond;
        for (const Mapping& mapping : space->mappings().all()) {
            if (!mapping.image->is_anonymous()) {
                query.images.push_back(mapping.image);
            }
        }
    }
    JitUpdate update =
        host_->read_jit(stream.source, std::move(query))
            .value_or(JitUpdate{.problem = file_system_hung, .owner = any_user, .has_file = true});
    stream.slice = std::exchange(stream.has_file, update.has_file) == update.has_file ? stream.slice : 0;
    stream.frames = update.runtime.empty() ? stream.frames : runtime_named(update.runtime).frames;
    stream.changes.erase(stream.changes.begin(), stream.changes.lower_bound(now - std::min(now, 2 * second)));
    for (ReportedFunction& function : update.functions) {
        stream.unwind_tables.add(function, function.eh_frame);
        stream.changes.insert({function.earliest, function.latest});
        function.stream = stream.id;
        function.earliest = since_origin(function.earliest);
        function.latest = since_origin(function.latest);
        functions_.push_back(std::move(function));
    }
    for (CodeChange change : update.changes) {
        stream.changes.insert({change.earliest, change.latest});
        change.stream = stream.id;
        change.earliest = since_origin(change.earliest);
        change.latest = since_origin(change.latest);
        changes_.push_back(change);
    }
    CodeStream description{stream.id, stream.pid, std::move(update.problem), std::string(update.runtime),
                           update.owner};
    if (stream.stored != description) {
        descriptions_.push_back(description);
        stream.stored = std::move(description);
    }
    stream.is_busy = false;
}

void CodeStreams::read_files(bool all) {
    for (auto entry = streams_.begin(); entry != streams_.end();) {
        Stream& stream = entry->second;
        const bool has_ended = stream.space.expired();
        if (all || has_ended || stream.is_busy) {
            read_stream(stream, all);
        }
        entry = has_ended ? streams_.erase(entry) : std::next(entry);
    }
}

std::vector<TimeSlice> CodeStreams::end_window(TablesPage& page) {
    read_files(true);
    page.code_streams = std::exchange(descriptions_, {});
    page.generated_functions = std::exchange(functions_, {});
    page.code_changes = std::exchange(changes_, {});
    for (auto& [space, stream] : streams_) {
        stream.slice = 0;
    }
    return std::exchange(slices_, {});
}

}  // namespace op
