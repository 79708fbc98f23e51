#include "daemon/perf_data/recorded_events.h"

#include "daemon/records/record_cursor.h"
#include "libop/base/error.h"
#include "libop/events/event_names.h"

#include <fmt/format.h>

#include <bit>

namespace op {
namespace {

const PortableEvent* portable_event_of(const RecordedEvent& event) {
    const perf_event_attr& attributes = event.attributes;
    // On a hybrid CPU, the upper half says which kind of core counts it.
    const bool is_generic = attributes.type == PERF_TYPE_HARDWARE || attributes.type == PERF_TYPE_HW_CACHE;
    std::uint64_t config = is_generic ? attributes.config & UINT32_MAX : attributes.config;
    config = event.is_clock() ? std::uint64_t{PERF_COUNT_SW_CPU_CLOCK} : config;
    const auto found = std::ranges::find_if(portable_events(), [&](const PortableEvent& known) {
        return known.perf_type == attributes.type && known.perf_config == config;
    });
    return found != portable_events().end() ? &*found : nullptr;
}

/// As `perf record -e` would take it.
std::string name_from_attributes(const RecordedEvent& event, const PortableEvent* portable) {
    const perf_event_attr& attributes = event.attributes;
    std::string name = fmt::format("type-{}/{:#x}", attributes.type, attributes.config);
    if (event.is_clock() && attributes.config == PERF_COUNT_SW_TASK_CLOCK) {
        name = "task-clock";
    } else if (portable != nullptr) {
        name = portable->name;
    } else if (attributes.type == PERF_TYPE_RAW) {
        name = fmt::format("r{:x}", attributes.config);
    }
    std::string modifiers;
    if (attributes.exclude_kernel != attributes.exclude_user) {
        modifiers = attributes.exclude_kernel != 0 ? "u" : "k";
    }
    modifiers.append(attributes.precise_ip, 'p');
    return modifiers.empty() ? name : fmt::format("{}:{}", name, modifiers);
}

std::uint64_t word_in(std::string_view body, std::size_t offset) {
    return RecordCursor(body.substr(std::min(offset, body.size()))).take<std::uint64_t>();
}

}  // namespace

bool RecordedEvent::is_clock() const {
    return attributes.type == PERF_TYPE_SOFTWARE &&
           (attributes.config == PERF_COUNT_SW_CPU_CLOCK || attributes.config == PERF_COUNT_SW_TASK_CLOCK);
}

bool RecordedEvent::is_dummy() const {
    return attributes.type == PERF_TYPE_SOFTWARE && attributes.config == PERF_COUNT_SW_DUMMY;
}

std::uint64_t RecordedEvent::period() const {
    if (attributes.freq == 0) {
        return attributes.sample_period;
    }
    // The kernel turns a clock's frequency into a fixed period.
    return is_clock() && attributes.sample_freq != 0 ? second / attributes.sample_freq : 0;
}

EventInfo RecordedEvent::describe() const {
    const PortableEvent* portable = portable_event_of(*this);
    return {.name = name.empty() ? name_from_attributes(*this, portable) : name,
            .description = std::string(portable != nullptr ? portable->description : "As recorded by perf"),
            .unit = std::string(portable != nullptr ? portable->unit : "events"),
            .count = period(),
            .kernel = attributes.exclude_kernel == 0,
            .user = attributes.exclude_user == 0,
            .precision = static_cast<std::uint32_t>(attributes.precise_ip)};
}

void RecordedEvents::add(std::string_view attributes, std::string_view ids) {
    id_count_ += ids.size() / sizeof(std::uint64_t);
    if (events_.size() == max_events || id_count_ > max_ids) {
        throw Error(
            fmt::format("the recording has over {} events, or over {} ids for them", max_events, max_ids),
            "It may be damaged. If not, record fewer events.");
    }
    RecordedEvent event;
    std::copy_n(attributes.begin(), std::min(attributes.size(), sizeof event.attributes),
                reinterpret_cast<char*>(&event.attributes));
    for (RecordCursor rest(ids); rest.rest().size() >= sizeof(std::uint64_t);) {
        by_id_.emplace(rest.take<std::uint64_t>(), events_.size());
    }
    if (!event.is_dummy()) {
        sampling_.push_back(events_.size());
    }
    are_timed_ &= event.has(PERF_SAMPLE_TIME) && event.attributes.sample_id_all != 0;
    events_.push_back(std::move(event));
}

void RecordedEvents::set_name(std::size_t event, std::string_view name) {
    constexpr std::size_t max_name_size = 256;
    events_.at(event).name = name.substr(0, max_name_size);
}

void RecordedEvents::name_tracepoint(std::uint64_t number, std::string_view name) {
    for (std::size_t i = 0; i < events_.size(); ++i) {
        const perf_event_attr& attributes = events_[i].attributes;
        if (attributes.type == PERF_TYPE_TRACEPOINT && attributes.config == number) {
            set_name(i, name);
        }
    }
}

std::optional<std::size_t> RecordedEvents::find(std::uint64_t id) const {
    const auto found = by_id_.find(id);
    return found != by_id_.end() ? std::optional(found->second) : std::nullopt;
}

/// Perf lays out all events alike up to the id, or else has it put first.
std::optional<std::size_t> RecordedEvents::event_of_sample(std::string_view body) const {
    const RecordedEvent& first = events_.front();
    if (first.has(PERF_SAMPLE_IDENTIFIER)) {
        return find(word_in(body, 0));
    }
    if (!first.has(PERF_SAMPLE_ID)) {
        return sampling_.size() == 1 ? std::optional(sampling_.front()) : std::nullopt;
    }
    constexpr std::uint64_t before_id =
        PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    const auto words = static_cast<std::size_t>(std::popcount(first.attributes.sample_type & before_id));
    return find(word_in(body, words * sizeof(std::uint64_t)));
}

std::optional<std::size_t> RecordedEvents::event_of(const PerfRecord& record) const {
    if (events_.size() <= 1) {
        return events_.empty() ? std::nullopt : std::optional<std::size_t>(0);
    }
    if (record.type == PERF_RECORD_SAMPLE) {
        return event_of_sample(record.body);
    }
    // Other records end alike for all events, or else in the id. Those that perf made up have an id of 0.
    const bool ends_in_id = events_.front().has(PERF_SAMPLE_IDENTIFIER);
    return ends_in_id ? find(word_in(record.body, record.body.size() - sizeof(std::uint64_t))).value_or(0)
                      : 0;
}

}  // namespace op
