// Splits a sample of perf's into its fields, whichever of them its event asked for.
#pragma once

#include "daemon/perf_data/recorded_events.h"
#include "daemon/records/records.h"

namespace op {

/// The views point into the record.
struct SampleFields {
    Nanoseconds time = 0;
    RuntimeAddress address;
    TaskRef task{TaskRef::reaped, TaskRef::reaped};
    std::uint32_t cpu = 0;
    std::uint64_t period = 0;
    CgroupId cgroup = 0;
    std::string_view counters;  ///< As read(2) gives them.
    std::string_view chain;
    std::string_view registers;  ///< The user's, after a word for their ABI.
    std::string_view stack;      ///< The part that the kernel could copy.
    bool fills_window = false;
};

/// Empty if the record is too short for them.
[[nodiscard]] std::optional<SampleFields> split_sample(std::string_view body, const RecordedEvent& event);

struct CounterValue {
    std::uint64_t id = 0;  ///< 0 if it was not asked for.
    std::uint64_t value = 0;
};

/// For SampleFields::counters.
[[nodiscard]] std::vector<CounterValue> counter_values(std::string_view counters, std::uint64_t read_format);

}  // namespace op
