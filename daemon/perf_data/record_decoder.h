// Turns the kernel's records in a perf.data file into plain values.
#pragma once

#include "daemon/perf_data/sample_fields.h"

namespace op {

struct EventWeight {
    std::size_t event = 0;
    std::uint64_t weight = 0;
};

struct RecordedSample : SampleFields {
    std::size_t event = 0;  ///< The one that took it.
    CpuMode mode = CpuMode::user;
    /// With leader sampling, it is a sample of each event of the group that has advanced since the last.
    std::vector<EventWeight> weights;
};

struct RecordedMapping : CodeMapped {
    bool is_of_kernel = false;
    bool is_last_read = false;  ///< Perf gave up reading this process's mappings here.
};

/// A BPF program or a trampoline.
struct KernelSymbol {
    RuntimeAddress start;
    RuntimeAddress end;
    std::string name;
    bool is_removed = false;
};

struct RecordedLoss {
    Counter reason{};
    std::uint64_t count = 0;
    /// As it ends, perf 6.1 and later gives each event's whole loss, most of which was reported before.
    bool is_total = false;
};

struct Throttling {
    std::size_t event = 0;
    std::uint64_t stream = 0;  ///< The event on one CPU, or in one task.
    bool is_on = false;
    std::uint16_t cpu = 0;
    std::uint32_t tid = 0;
};

/// The user frames of the samples that were taken since a task entered the kernel.
struct DeferredChain {
    std::uint64_t cookie = 0;
    std::string_view chain;
};

struct CgroupNamed {
    CgroupId id = 0;
    std::string path;
};

struct DamagedRecord {
    bool is_sample = false;
};

struct DecodedRecord {
    using What = std::variant<std::monostate, RecordedSample, RecordedMapping, TaskCreated, TaskRenamed,
                              ExecBegan, TaskLeftPerf, KernelSymbol, RecordedLoss, Throttling, DeferredChain,
                              CgroupNamed, DamagedRecord>;

    What what;  ///< Empty if an import has no use for it. Its views point into the record.
    /// For a record without one, the latest time before it in the file.
    Nanoseconds time = 0;
    /// Perf wrote it from /proc, and it tells of a task that was there before the recording.
    bool is_initial = false;
};

/// For the records of one part, in the file's order.
class RecordDecoder {
public:
    explicit RecordDecoder(const RecordedEvents& events) : events_(&events) {}

    [[nodiscard]] DecodedRecord decode(const PerfRecord& record);

private:
    struct CounterKey {
        std::uint64_t id = 0;
        std::uint64_t tid = 0;

        friend bool operator==(const CounterKey&, const CounterKey&) = default;
    };

    DecodedRecord decode_sample(const PerfRecord& record, std::size_t event);
    [[nodiscard]] DecodedRecord decode_other(const PerfRecord& record, const RecordedEvent& event) const;
    void weigh_by_counters(RecordedSample& sample, const perf_event_attr& attributes);
    void settle_time(DecodedRecord& decoded);

    const RecordedEvents* events_;
    HashMap<CounterKey, std::uint64_t> last_values_;
    Nanoseconds latest_ = 0;
    bool has_begun_ = false;  ///< There has been a sample or an exec.
};

}  // namespace op
