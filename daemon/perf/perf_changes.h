// Mappings, renames and execs from perf, which every driver needs, and its FORK and EXIT records.
//
// They have rings of their own, so that a flood of samples cannot push them out.
#pragma once

#include "daemon/perf/perf_event_set.h"
#include "daemon/records/record_source.h"

namespace op {

/// Empty for a record of another kind.
[[nodiscard]] std::optional<Change> decode_perf_change(std::string_view record, int cpu);

class PerfChanges : public RecordSource {
public:
    PerfChanges(const Target& target, std::size_t ring_size, const Waker& waker);

    /// For when BPF or the module reports new tasks, with more detail.
    void ignore_new_tasks() { reports_new_tasks_ = false; }

    void read(RecordBatch& batch) override;
    void audit(RecordBatch& batch) override;

private:
    PerfEventSet set_;
    bool reports_new_tasks_ = true;
    Nanoseconds last_read_ = 0;
    Nanoseconds read_before_last_ = 0;
};

}  // namespace op
