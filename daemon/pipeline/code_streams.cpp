#include "daemon/pipeline/code_streams.h"

#include "daemon/host/image_catalog.h"

#include <algorithm>

namespace op {

void CodeStreams::restart(Nanoseconds origin) {
    const std::uint32_t last_id = last_id_;  // Images remember their stream, so no id may come twice.
    *this = {};
    last_id_ = last_id;
    origin_ = origin;
}

CodeStreams::Stream& CodeStreams::stream_of(LiveProcess& process, const Mapping& mapping, Nanoseconds time) {
    // The weak pointer keeps the key from being reused.
    if (const auto known = streams_.find(process.space.get()); known != streams_.end()) {
        return known->second;
    }
    const std::shared_ptr<const JitHome>& home = mapping.image->jit_home;
    JitSource source(home && home->pid == process.pid ? home : find_jit_home(process.pid),
                     process.program_began);
    Stream& stream = streams_
                         .emplace(process.space.get(),
                                  Stream{++last_id_, process.pid, process.space, std::move(source), time})
                         .first->second;
    read_stream(stream, true);
    return stream;
}

CodeStreams::Claim CodeStreams::claim(LiveProcess& process, const Sample& sample) {
    AddressSpace& space = *process.space;
    const Mapping* mapping = space.find(sample.address);
    Stream& stream = stream_of(process, *mapping, sample.time);
    stream.is_busy = true;
    if (mapping->image->info.code_stream !=
        stream.id) {  // It may be shared with the process that forked this one.
        Mapping own = *mapping;
        // What a parent put there has no name here, and must not take that of the child's next function.
        if (own.image->mapped_by != stream.pid) {
            functions_.push_back({.stream = stream.id, .start = own.start, .size = own.end - own.start});
        }
        own.image =
            anonymous_image({{stream.pid, stream.pid}, own.start, own.end}, mapping->image->anonymous_name);
        own.image->info.code_stream = stream.id;
        own.offset = {};
        space.add(std::move(own));
    }
    return {space.find(sample.address), stream.source.has_file() ? slice_for(stream, sample.time) : 0};
}

std::uint32_t CodeStreams::slice_for(Stream& stream, Nanoseconds time) {
    const auto next_change = stream.changes.upper_bound(time);
    if (stream.slice == 0 || time >= stream.slice_end || next_change != stream.changes.begin()) {
        stream.changes.erase(stream.changes.begin(), next_change);
        // For a runtime that holds its records back. Fine at first, when most code is made.
        stream.slice_end =
            time + std::max(2 * millisecond, (time - std::min(time, stream.first_sample)) / 64);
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
    if (must_search || !space || now >= stream.next_search) {
        stream.source.find_files(space.get());
        stream.next_search = now + 200 * millisecond;
    }
    stream.changes.erase(stream.changes.begin(), stream.changes.lower_bound(now - std::min(now, 2 * second)));
    for (GeneratedFunction& function : stream.source.read(!space)) {
        stream.changes.insert({function.earliest, function.latest});
        function.stream = stream.id;
        function.earliest = since_origin(function.earliest);
        function.latest = since_origin(function.latest);
        functions_.push_back(std::move(function));
    }
    if (std::string problem = stream.source.problem(); stream.told_problem != problem) {
        descriptions_.push_back({stream.id, stream.pid, problem});
        stream.told_problem = std::move(problem);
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

std::vector<TimeSlice> CodeStreams::harvest(TablesPage& page) {
    read_files(true);
    page.code_streams = std::exchange(descriptions_, {});
    page.generated_functions = std::exchange(functions_, {});
    for (auto& [space, stream] : streams_) {
        stream.slice = 0;
    }
    return std::exchange(slices_, {});
}

}  // namespace op
