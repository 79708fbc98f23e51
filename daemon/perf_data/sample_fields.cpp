#include "daemon/perf_data/sample_fields.h"

#include "daemon/records/record_cursor.h"

#include <bit>

namespace op {
namespace {

// Linux 5.8's headers lack these.
constexpr std::uint64_t format_has_lost = 1U << 4U;
constexpr std::uint64_t sample_has_weights = 1U << 24U;
constexpr std::uint64_t branches_have_counters = 1U << 19U;

constexpr std::uint64_t format_times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

std::uint64_t bits_in(std::uint64_t mask) {
    return static_cast<std::uint64_t>(std::popcount(mask));
}

/// No record has room for as many as the cap, which keeps the product from wrapping.
std::string_view take_items(RecordCursor& fields, std::uint64_t count, std::uint64_t words_each = 1) {
    return fields.take_bytes(std::min<std::uint64_t>(count, UINT16_MAX) * words_each * sizeof(std::uint64_t));
}

std::string_view take_counters(RecordCursor& fields, std::uint64_t format) {
    const std::string_view start = fields.rest();
    const std::uint64_t count = (format & PERF_FORMAT_GROUP) != 0 ? fields.take<std::uint64_t>() : 1;
    take_items(fields, bits_in(format & format_times));
    take_items(fields, count, 1 + bits_in(format & (PERF_FORMAT_ID | format_has_lost)));
    return start.substr(0, start.size() - fields.rest().size());
}

void skip_branches(RecordCursor& fields, std::uint64_t kinds) {
    const auto count = fields.take<std::uint64_t>();
    take_items(fields, bits_in(kinds & PERF_SAMPLE_BRANCH_HW_INDEX));
    take_items(fields, count, 3 + bits_in(kinds & branches_have_counters));
}

std::string_view take_registers(RecordCursor& fields, std::uint64_t mask) {
    const bool has_any = RecordCursor(fields).take<std::uint64_t>() != PERF_SAMPLE_REGS_ABI_NONE;
    return take_items(fields, 1 + (has_any ? bits_in(mask) : 0));
}

/// The copy always has its full size, and is followed by the number of bytes that are valid.
void take_stack(RecordCursor& fields, SampleFields& sample) {
    if (const auto size = fields.take<std::uint64_t>(); size != 0) {
        const std::string_view window = fields.take_bytes(size);
        sample.stack = window.substr(0, fields.take<std::uint64_t>());
        sample.fills_window = sample.stack.size() == size;
    }
}

}  // namespace

std::optional<SampleFields> split_sample(std::string_view body, const RecordedEvent& event) {
    const perf_event_attr& attributes = event.attributes;
    RecordCursor fields(body);
    const auto word = [&](std::uint64_t field) {
        return event.has(field) ? fields.take<std::uint64_t>() : 0;
    };
    SampleFields sample;
    word(PERF_SAMPLE_IDENTIFIER);
    sample.address = {word(PERF_SAMPLE_IP)};
    sample.task = event.has(PERF_SAMPLE_TID) ? fields.take<TaskRef>() : sample.task;
    sample.time = word(PERF_SAMPLE_TIME);
    word(PERF_SAMPLE_ADDR);
    word(PERF_SAMPLE_ID);
    word(PERF_SAMPLE_STREAM_ID);
    sample.cpu = static_cast<std::uint32_t>(word(PERF_SAMPLE_CPU));
    sample.period = event.has(PERF_SAMPLE_PERIOD) ? fields.take<std::uint64_t>()
                                                  : std::max<std::uint64_t>(event.period(), 1);
    if (event.has(PERF_SAMPLE_READ)) {
        sample.counters = take_counters(fields, attributes.read_format);
    }
    sample.chain = take_items(fields, word(PERF_SAMPLE_CALLCHAIN));
    if (event.has(PERF_SAMPLE_RAW)) {
        fields.take_bytes(fields.take<std::uint32_t>());
    }
    if (event.has(PERF_SAMPLE_BRANCH_STACK)) {
        skip_branches(fields, attributes.branch_sample_type);
    }
    if (event.has(PERF_SAMPLE_REGS_USER)) {
        sample.registers = take_registers(fields, attributes.sample_regs_user);
    }
    if (event.has(PERF_SAMPLE_STACK_USER)) {
        take_stack(fields, sample);
    }
    if (event.has(PERF_SAMPLE_CGROUP)) {
        word(PERF_SAMPLE_WEIGHT | sample_has_weights);
        word(PERF_SAMPLE_DATA_SRC);
        word(PERF_SAMPLE_TRANSACTION);
        if (event.has(PERF_SAMPLE_REGS_INTR)) {
            take_registers(fields, attributes.sample_regs_intr);
        }
        word(PERF_SAMPLE_PHYS_ADDR);
        sample.cgroup = fields.take<CgroupId>();
    }
    return fields.overran() ? std::nullopt : std::optional(sample);
}

std::vector<CounterValue> counter_values(std::string_view counters, std::uint64_t read_format) {
    RecordCursor fields(counters);
    const bool is_group = (read_format & PERF_FORMAT_GROUP) != 0;
    const std::uint64_t times = bits_in(read_format & format_times);
    take_items(fields, is_group ? 1 + times : 0);
    std::vector<CounterValue> values;
    while (!fields.rest().empty()) {
        CounterValue& counter = values.emplace_back(CounterValue{.value = fields.take<std::uint64_t>()});
        take_items(fields, is_group ? 0 : times);
        counter.id = (read_format & PERF_FORMAT_ID) != 0 ? fields.take<std::uint64_t>() : 0;
        take_items(fields, bits_in(read_format & format_has_lost));
    }
    return values;
}

}  // namespace op
