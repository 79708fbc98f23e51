// The events of a perf.data file, and which of them a record belongs to.
#pragma once

#include "daemon/perf_data/perf_record.h"
#include "libop/base/hash_map.h"
#include "libop/format/recording.h"

#include <optional>

namespace op {

struct RecordedEvent {
    perf_event_attr attributes{};  ///< The fields that an older perf lacked are 0.
    std::string name;              ///< Empty if the file has none.

    [[nodiscard]] bool has(std::uint64_t sample_fields) const {
        return (attributes.sample_type & sample_fields) != 0;
    }
    [[nodiscard]] bool is_clock() const;
    /// It only asks for task and mapping records.
    [[nodiscard]] bool is_dummy() const;
    /// Events per sample. 0 if the kernel chose.
    [[nodiscard]] std::uint64_t period() const;
    [[nodiscard]] EventInfo describe() const;
};

class RecordedEvents {
public:
    static constexpr std::size_t max_events = 16384;
    static constexpr std::size_t max_ids = std::size_t{1} << 22U;

    /// `ids` are the kernel's for this event, one for each CPU or task. Throws past the limits.
    void add(std::string_view attributes, std::string_view ids);
    void set_name(std::size_t event, std::string_view name);
    /// Perf before 3.12 names a tracepoint only by its number.
    void name_tracepoint(std::uint64_t number, std::string_view name);

    [[nodiscard]] const std::vector<RecordedEvent>& all() const { return events_; }
    [[nodiscard]] std::optional<std::size_t> find(std::uint64_t id) const;
    /// Empty if the record names no known event.
    [[nodiscard]] std::optional<std::size_t> event_of(const PerfRecord& record) const;
    /// Whether every record has a time. If not, only their order in the file is known.
    [[nodiscard]] bool are_timed() const { return are_timed_; }

private:
    [[nodiscard]] std::optional<std::size_t> event_of_sample(std::string_view body) const;

    std::vector<RecordedEvent> events_;
    HashMap<std::uint64_t, std::size_t> by_id_;
    std::size_t id_count_ = 0;
    std::vector<std::size_t> sampling_;  ///< Those that are not dummies.
    bool are_timed_ = true;
};

}  // namespace op
