#include "daemon/perf/perf_changes.h"

#include "daemon/records/record_cursor.h"

#include <sys/sysmacros.h>

#include <climits>

namespace op {
namespace {

perf_event_attr change_attributes() {
    perf_event_attr attributes{
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .sample_type = PERF_SAMPLE_TIME};
    attributes.exclude_kernel = 1;
    attributes.mmap = 1;
    attributes.mmap2 = 1;  // With the inode, not the build ID: a stripped copy has the same build ID.
    attributes.comm = 1;
    attributes.comm_exec = 1;
    attributes.task = 1;
    attributes.watermark = 1;
    attributes.wakeup_watermark = 1;  // A mapped file is easiest to open while its process lives.
    return attributes;
}

/// A process can be moved into the cgroup at any time, so the mappings of every process are needed.
Target mapping_target(const Target& target) {
    return target.scope == Scope::cgroup ? Target{} : target;
}

CodeMapped decode_mapping(RecordCursor fields) {
    CodeMapped mapped{.task = fields.take<TaskRef>(), .start = fields.take<RuntimeAddress>()};
    mapped.end = mapped.start + fields.take<std::uint64_t>();
    mapped.offset = fields.take<FileOffset>();
    const auto major_number = fields.take<std::uint32_t>();
    mapped.device = makedev(major_number, fields.take<std::uint32_t>());
    mapped.inode = fields.take<std::uint64_t>();
    mapped.generation = fields.take<std::uint64_t>();
    fields.take<std::uint64_t>();  // Protection and flags.
    mapped.path = fields.text();
    return mapped;
}

}  // namespace

std::optional<Change> decode_perf_change(std::string_view record, int cpu) {
    if (record.size() < sizeof(perf_event_header) + sizeof(Nanoseconds)) {
        return std::nullopt;
    }
    const auto time = RecordCursor(record.substr(record.size() - sizeof(Nanoseconds))).take<Nanoseconds>();
    RecordCursor fields(record.substr(0, record.size() - sizeof(Nanoseconds)));
    const auto header = fields.take<perf_event_header>();
    if (header.type == PERF_RECORD_MMAP2) {
        return Change{time, decode_mapping(fields)};
    }
    if (header.type == PERF_RECORD_COMM) {
        const auto task = fields.take<TaskRef>();
        if ((header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
            return Change{time, ExecBegan{task.pid, std::string(fields.text())}};
        }
        return Change{time, TaskRenamed{task, std::string(fields.text())}};
    }
    struct Family {
        std::uint32_t pid, creator_pid, tid, creator_tid;
    };
    const auto ids = fields.take<Family>();
    if (header.type == PERF_RECORD_FORK) {
        return Change{time, TaskCreated{{ids.creator_pid, ids.creator_tid}, {ids.pid, ids.tid}}};
    }
    if (header.type == PERF_RECORD_EXIT) {
        return Change{time, TaskLeftPerf{{ids.pid, ids.tid}, static_cast<std::uint16_t>(cpu)}};
    }
    return std::nullopt;
}

PerfChanges::PerfChanges(const Target& target, std::size_t ring_size, const Waker& waker)
    : set_("the event for mappings", change_attributes(), mapping_target(target), ring_size, waker) {}

void PerfChanges::read(RecordBatch& batch) {
    for (auto& entry : set_.cpus()) {
        const int number = entry.first;
        PerfEventSet::Cpu& cpu = entry.second;
        Nanoseconds last_record = last_read_;
        const std::size_t used = cpu.ring.drain([&](const perf_event_header& header,
                                                    std::string_view record) {
            if (header.type == PERF_RECORD_LOST) {
                cpu.lost_in_records +=
                    RecordCursor(record.substr(sizeof header + sizeof(std::uint64_t))).take<std::uint64_t>();
            } else if (std::optional<Change> change = decode_perf_change(record, number)) {
                last_record = change->time;
                if (reports_new_tasks_ || header.type != PERF_RECORD_FORK) {
                    batch.changes.push_back(std::move(*change));
                }
            }
        });
        // The kernel writes a LOST record only with the next record that fits, which may come much later.
        if (used + 2 * std::size_t{PATH_MAX} > cpu.ring.capacity()) {
            cpu.read_counts();
        }
        if (const std::uint64_t lost = cpu.take_lost(); lost != 0) {
            batch.counters.add(Counter::lost_mapping_records, lost);
            batch.changes.push_back({last_record, RecordsLost{record_clock_now()}});
        }
    }
    if (batch.read_at != last_read_) {
        read_before_last_ = std::exchange(last_read_, batch.read_at);
    }
}

void PerfChanges::audit(RecordBatch& batch) {
    const PerfEventSet::Hotplug hotplug = set_.follow_hotplug([&] { read(batch); });
    batch.counters.add(Counter::cpus_not_watched, hotplug.misses_a_cpu ? 1 : 0);
    // Tasks may have run unseen on that CPU at any time since the previous pass.
    if (!hotplug.opened.empty() || hotplug.misses_a_cpu) {
        batch.changes.push_back({read_before_last_, RecordsLost{record_clock_now()}});
    }
}

}  // namespace op
