#include "daemon/perf_data/record_decoder.h"

#include "daemon/records/record_cursor.h"

#include <sys/sysmacros.h>

#include <bit>
#include <climits>

namespace op {
namespace {

using What = DecodedRecord::What;

// Linux 5.8's headers lack these.
constexpr std::uint16_t mapping_has_build_id = 1U << 14U;
constexpr std::uint16_t dropped_by_filter = 1U << 15U;
constexpr std::uint64_t reads_lost_count = 1U << 4U;

std::string take_path(const RecordCursor& fields) {
    return std::string(fields.text().substr(0, PATH_MAX));
}

RuntimeAddress end_of_range(RuntimeAddress start, std::uint64_t size) {
    return start + std::min(size, UINT64_MAX - start.value);
}

What decode_recorded_mapping(const PerfRecord& record, RecordCursor& fields) {
    if ((record.misc & PERF_RECORD_MISC_MMAP_DATA) != 0 || record.cpu_mode() > PERF_RECORD_MISC_USER) {
        return {};
    }
    RecordedMapping mapped{{.task = fields.take<TaskRef>(), .start = fields.take<RuntimeAddress>()},
                           record.cpu_mode() == PERF_RECORD_MISC_KERNEL,
                           (record.misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT) != 0};
    mapped.end = end_of_range(mapped.start, fields.take<std::uint64_t>());
    mapped.offset = fields.take<FileOffset>();
    if (record.type == PERF_RECORD_MMAP2) {
        if ((record.misc & mapping_has_build_id) != 0) {
            const auto size = static_cast<std::uint8_t>(fields.take<std::uint32_t>());
            mapped.build_id = fields.take_bytes(perf_build_id_size).substr(0, size);
        } else {
            const auto major_number = fields.take<std::uint32_t>();
            mapped.device = makedev(major_number, fields.take<std::uint32_t>());
            mapped.inode = fields.take<std::uint64_t>();
            mapped.generation = fields.take<std::uint64_t>();
        }
        fields.take<std::uint64_t>();  // Protection and flags.
    }
    if (mapped.build_id.find_first_not_of('\0') == std::string::npos) {
        mapped.build_id.clear();
    }
    mapped.path = take_path(fields);
    return mapped;
}

What decode_name(const PerfRecord& record, RecordCursor& fields) {
    constexpr std::size_t max_size = 64;
    const auto task = fields.take<TaskRef>();
    std::string comm(fields.text().substr(0, max_size));
    if ((record.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
        return ExecBegan{task.pid, std::move(comm)};
    }
    return TaskRenamed{task, std::move(comm)};
}

What decode_fork_or_exit(const PerfRecord& record, RecordCursor& fields, std::uint32_t cpu) {
    const auto [pid, creator_pid, tid, creator_tid] = fields.take<std::array<std::uint32_t, 4>>();
    if (record.type == PERF_RECORD_FORK) {
        return TaskCreated{{creator_pid, creator_tid}, {pid, tid}};
    }
    return TaskLeftPerf{{pid, tid}, static_cast<std::uint16_t>(cpu)};
}

What decode_kernel_symbol(RecordCursor& fields) {
    KernelSymbol symbol{.start = fields.take<RuntimeAddress>()};
    symbol.end = end_of_range(symbol.start, fields.take<std::uint32_t>());
    fields.take<std::uint16_t>();  // Its type.
    symbol.is_removed = (fields.take<std::uint16_t>() & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) != 0;
    symbol.name = take_path(fields);
    return symbol;
}

/// What the kernel adds to each record but a sample, if the event has sample_id_all.
struct Trailer {
    std::uint32_t tid = 0;
    Nanoseconds time = 0;
    std::uint32_t cpu = 0;
};

Trailer trailer_of(std::string_view body, const RecordedEvent& event) {
    constexpr std::uint64_t all = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                  PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    const std::uint64_t present =
        event.attributes.sample_id_all != 0 ? event.attributes.sample_type & all : 0;
    const std::size_t size = static_cast<std::size_t>(std::popcount(present)) * sizeof(std::uint64_t);
    RecordCursor fields(size <= body.size() ? body.substr(body.size() - size) : "");
    Trailer trailer;
    const auto word = [&](std::uint64_t field) {
        return (present & field) != 0 ? fields.take<std::uint64_t>() : 0;
    };
    trailer.tid = static_cast<std::uint32_t>(word(PERF_SAMPLE_TID) >> 32U);
    trailer.time = word(PERF_SAMPLE_TIME);
    word(PERF_SAMPLE_ID);
    word(PERF_SAMPLE_STREAM_ID);
    trailer.cpu = static_cast<std::uint32_t>(word(PERF_SAMPLE_CPU));
    return trailer;
}

}  // namespace

void RecordDecoder::weigh_by_counters(RecordedSample& sample, const perf_event_attr& attributes) {
    for (const CounterValue& counter : counter_values(sample.counters, attributes.read_format)) {
        // An inherited event has one id, and a count for each thread.
        std::uint64_t& last = last_values_[{counter.id, attributes.inherit != 0 ? sample.task.tid : 0}];
        const std::uint64_t weight = counter.value - (counter.value >= last ? last : 0);
        last = counter.value;
        if (const std::optional<std::size_t> event = events_->find(counter.id); event && weight != 0) {
            sample.weights.push_back({*event, weight});
        }
    }
}

DecodedRecord RecordDecoder::decode_sample(const PerfRecord& record, std::size_t event) {
    const RecordedEvent& taker = events_->all()[event];
    const std::optional<SampleFields> fields = split_sample(record.body, taker);
    if (!fields) {
        return {DamagedRecord{true}};
    }
    RecordedSample sample{*fields, event};
    if (record.cpu_mode() == PERF_RECORD_MISC_KERNEL) {
        sample.mode = CpuMode::kernel;
    } else if (record.cpu_mode() == PERF_RECORD_MISC_CPUMODE_UNKNOWN) {
        sample.address = {};  // It might be in any address space.
    } else if (record.cpu_mode() != PERF_RECORD_MISC_USER) {
        sample.mode = CpuMode::guest;
    }
    if (!sample.counters.empty() && (taker.attributes.read_format & PERF_FORMAT_ID) != 0) {
        weigh_by_counters(sample, taker.attributes);
    } else {
        sample.weights.push_back({event, sample.period});
    }
    return {std::move(sample), fields->time};
}

DecodedRecord RecordDecoder::decode_other(const PerfRecord& record, const RecordedEvent& event) const {
    const Trailer trailer = trailer_of(record.body, event);
    RecordCursor fields(record.body);
    const auto word = [&] { return fields.take<std::uint64_t>(); };
    What what;
    switch (record.type) {
        case PERF_RECORD_MMAP:
        case PERF_RECORD_MMAP2:
            what = decode_recorded_mapping(record, fields);
            break;
        case PERF_RECORD_COMM:
            what = decode_name(record, fields);
            break;
        case PERF_RECORD_FORK:
        case PERF_RECORD_EXIT:
            what = decode_fork_or_exit(record, fields, trailer.cpu);
            break;
        case PERF_RECORD_KSYMBOL:
            what = decode_kernel_symbol(fields);
            break;
        case PERF_RECORD_LOST:
            word();  // The id is that of the next record that fitted.
            what = RecordedLoss{Counter::lost_ring_full, word()};
            break;
        case PERF_RECORD_LOST_SAMPLES:
            if ((record.misc & dropped_by_filter) == 0) {
                const bool is_total =
                    trailer.time == 0 && (event.attributes.read_format & reads_lost_count) != 0;
                what = RecordedLoss{is_total ? Counter::lost_ring_full : Counter::lost_by_kernel, word(),
                                    is_total};
            }
            break;
        case PERF_RECORD_THROTTLE:
        case PERF_RECORD_UNTHROTTLE:
            word();  // The time.
            what = Throttling{events_->find(word()).value_or(0), word(), record.type == PERF_RECORD_THROTTLE,
                              static_cast<std::uint16_t>(trailer.cpu), trailer.tid};
            break;
        case PERF_RECORD_CGROUP:
            what = CgroupNamed{word(), take_path(fields)};
            break;
        case perf_record::deferred_chain:
            what = DeferredChain{word(), fields.take_bytes(std::min<std::uint64_t>(word(), UINT16_MAX) *
                                                           sizeof(std::uint64_t))};
            break;
        default:
            return {};
    }
    return fields.overran() ? DecodedRecord{DamagedRecord{}} : DecodedRecord{std::move(what), trailer.time};
}

void RecordDecoder::settle_time(DecodedRecord& decoded) {
    constexpr Nanoseconds max_time = Nanoseconds{1} << 62U;  // Perf writes -1 for none, or else 0.
    const What& what = decoded.what;
    const bool has_time = decoded.time != 0 && decoded.time < max_time;
    has_begun_ |= std::holds_alternative<RecordedSample>(what) || std::holds_alternative<ExecBegan>(what);
    const bool describes_task = std::holds_alternative<RecordedMapping>(what) ||
                                std::holds_alternative<TaskCreated>(what) ||
                                std::holds_alternative<TaskRenamed>(what);
    decoded.is_initial = describes_task && (events_->are_timed() ? !has_time : !has_begun_);
    latest_ = has_time ? std::max(latest_, decoded.time) : latest_;
    decoded.time = has_time && events_->are_timed() ? decoded.time : latest_;
}

DecodedRecord RecordDecoder::decode(const PerfRecord& record) {
    if (record.type >= perf_record::attributes) {
        return {};
    }
    const bool is_sample = record.type == PERF_RECORD_SAMPLE;
    DecodedRecord decoded{DamagedRecord{is_sample}};
    if (const std::optional<std::size_t> event = events_->event_of(record)) {
        decoded = is_sample ? decode_sample(record, *event) : decode_other(record, events_->all()[*event]);
    }
    settle_time(decoded);
    return decoded;
}

}  // namespace op
