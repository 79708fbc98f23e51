// The generated code of each address space that has had a sample in anonymous memory.
//
// Names may come long after the samples, and an address may be reused, so which function ran is settled
// only when a report is made. For that, such samples are counted in slices of time finer than a window.
#pragma once

#include "daemon/host/host.h"
#include "daemon/tasks/live_task.h"
#include "daemon/unwind/unwinder.h"

#include <set>
#include <unordered_map>

namespace op {

struct TimeSlice {
    Nanoseconds first = 0;  ///< Its first and last sample, since the recording began.
    Nanoseconds last = 0;
};

class CodeStreams {
public:
    explicit CodeStreams(Host& host) : host_(&host) {}

    /// Begins a recording: every file will be read afresh.
    void restart(Nanoseconds origin);

    /// For an address in anonymous memory. Gives its mapping an image of this address space's own.
    /// Returns the sample's slice, which counts from 1.
    std::uint32_t note_sample(LiveProcess& process, RuntimeAddress address, const Sample& sample);

    [[nodiscard]] SampledCode code_of(const AddressSpace& space) const;

    /// Reads the new names of those that have had samples since the last call, or of `all`.
    void read_files(bool all);

    /// Adds what has been read to `page`, and ends the slices, which are returned.
    [[nodiscard]] std::vector<TimeSlice> end_window(TablesPage& page);

private:
    struct Stream {
        std::uint32_t id = 0;
        std::uint32_t pid = 0;
        std::weak_ptr<AddressSpace> space;
        std::shared_ptr<JitSource> source;
        Nanoseconds first_sample = 0;
        bool has_file = false;
        bool is_busy = false;
        Nanoseconds next_search = 0;
        std::optional<CodeStream> stored;
        JitUnwindTables unwind_tables;
        FrameStyle frames = FrameStyle::unknown;
        tsl::robin_set<std::uint64_t> sampled_chunks;  ///< Since the files were last read.
        std::uint32_t sampled_tid = 0;
        std::set<Nanoseconds> changes;  ///< Times still to come at which a slice must end.
        std::uint32_t slice = 0;
        Nanoseconds slice_end = 0;
    };

    Stream& stream_of(LiveProcess& process, const Mapping& mapping, Nanoseconds time);
    std::uint32_t slice_for(Stream& stream, Nanoseconds time);
    void read_stream(Stream& stream, bool must_search);
    [[nodiscard]] Nanoseconds since_origin(Nanoseconds time) const { return time - std::min(time, origin_); }

    Host* host_;
    std::unordered_map<const AddressSpace*, Stream> streams_;
    std::uint32_t last_id_ = 0;
    Nanoseconds origin_ = 0;
    std::vector<TimeSlice> slices_;
    std::vector<GeneratedFunction> functions_;
    std::vector<CodeChange> changes_;
    std::vector<CodeStream> descriptions_;
};

}  // namespace op
