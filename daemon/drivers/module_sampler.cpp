#include "daemon/drivers/module_sampler.h"

#include "daemon/drivers/kernel_records.h"
#include "daemon/lossless/ring_capacity.h"
#include "daemon/perf/stack_flow.h"
#include "daemon/records/stack_records.h"
#include "daemon/system/online_cpus.h"
#include "libop/base/error.h"
#include "libop/events/machine.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <bit>

namespace op {
namespace {

UniqueFd open_device() {
    UniqueFd device{open("/dev/opkin", O_RDWR | O_CLOEXEC)};
    if (!device && errno == EBUSY) {
        throw Error("the module is serving another recorder", "Shut that one down, or use --driver=perf.");
    }
    if (!device) {
        throw os_error("cannot open /dev/opkin", errno,
                       errno == ENOENT
                           ? "Mount devtmpfs on /dev. A container must be given the device."
                           : "It needs CAP_PERFMON or CAP_SYS_ADMIN, and a kernel that is not locked down.");
    }
    return device;
}

opkin_event describe(const PlannedEvent& event, bool clock_by_hpet) {
    const bool by_hpet = clock_by_hpet && event.is_clock();
    // Given a CPU and a generic event that names no kind of core, the kernel finds that CPU's PMU itself.
    const PerfCode& code = event.type.codes.front();
    const std::uint64_t config = code.kind.empty() ? code.config : code.config & UINT32_MAX;
    const std::uint32_t period_flags = event.info.count == 0 ? OPKIN_EVENT_FREQUENCY : 0;
    return {
        .source = by_hpet ? std::uint32_t{OPKIN_SOURCE_HPET} : std::uint32_t{OPKIN_SOURCE_COUNTER},
        .flags =
            (event.info.kernel ? OPKIN_EVENT_KERNEL : 0) | (event.info.user ? OPKIN_EVENT_USER : 0) |
            period_flags | (event.excludes_guests ? OPKIN_EVENT_HOST_ONLY : 0) |
            event.info.precision << std::countr_zero(OPKIN_EVENT_PRECISE) |
            (event.type.measures_time() && event.info.count >= OPKIN_MIN_CLOCK_PERIOD ? OPKIN_EVENT_REDRAW
                                                                                      : 0),
        .period = event.info.count == 0 ? event.frequency : event.info.count,
        .perf_type = by_hpet ? 0 : code.type,
        .perf_config = by_hpet ? 0 : config,
    };
}

opkin_config describe(const CaptureOptions& options, const std::vector<PlannedEvent>& events,
                      const Target& target, bool clock_by_hpet, std::size_t ring_size) {
    opkin_config config{
        .version = OPKIN_INTERFACE_VERSION,
        .flags =
            (target.scope == Scope::cgroup ? OPKIN_CONFIG_CGROUP : 0) |
            (target.is_family() ? OPKIN_CONFIG_FAMILY : 0) |
            (options.command_lines ? OPKIN_CONFIG_COMMAND_LINES : 0) |
            (options.depth() != 0 ? OPKIN_CONFIG_KERNEL_STACK | OPKIN_CONFIG_USER_STACK : 0) |
            (options.depth() != 0 && ring_size >= OPKIN_MIN_MORE_STACK_RING_SIZE ? OPKIN_CONFIG_MORE_STACK
                                                                                 : 0),
        .ring_size = static_cast<std::uint32_t>(ring_size),
        .stack_size = options.stack_window(),
        .cgroup_fd = target.cgroup_fd,
    };
    static_assert(max_events <= OPKIN_MAX_EVENTS);
    for (const PlannedEvent& event : events) {
        config.events[config.event_count++] = describe(event, clock_by_hpet);
    }
    return config;
}

Sample decode_sample(std::string_view record) {
    const auto fields = RecordCursor(record).take<opkin_sample>();
    const CpuMode unless_user = fields.mode == OPKIN_MODE_GUEST ? CpuMode::guest : CpuMode::kernel;
    return {
        .time = fields.header.time,
        .address = {fields.address},
        .weight = fields.weight,
        .cgroup = fields.cgroup,
        .task = {fields.pid, fields.tid},
        .cpu = fields.header.cpu,
        .event = fields.event,
        .mode = fields.mode == OPKIN_MODE_USER ? CpuMode::user : unless_user,
    };
}

}  // namespace

std::string_view why_hpet_is_unfit(std::span<const PlannedEvent> events) {
    constexpr std::size_t max_cpus = 16;
    if (std::ranges::any_of(events, [](const PlannedEvent& event) { return event.type.needs_pmu(); })) {
        return "a hardware counter's handler may take the HPET's NMIs for its own";
    }
    return online_cpus().size() > max_cpus
               ? "each of the HPET's NMIs takes a lock that all CPUs share, which is slow with more than 16"
               : "";
}

void check_module_can_sample(const PlannedEvent& event) {
    const PerfCode& code = event.type.codes.front();
    const bool is_generic = code.type == PERF_TYPE_HARDWARE || code.type == PERF_TYPE_HW_CACHE;
    if (!code.kind.empty() && (!is_generic || event.type.codes.size() < read_core_kinds().size())) {
        throw Error("the module cannot give each kind of core its own code for " + event.info.name,
                    "Use --driver=perf.");
    }
    if (code.config1 != 0) {
        throw Error("the module cannot set the extra register of " + event.info.name, "Use --driver=perf.");
    }
}

ModuleSampler::ModuleSampler(const CaptureOptions& options, const std::vector<PlannedEvent>& events,
                             const Target& target, const Waker& waker)
    : device_(open_device()),
      stack_window_(options.stack_window()),
      ring_size_(stack_window_ == 0 ? plain_ring_size(1) : StackFlow::of(events, stack_window_).ring_size()),
      stacks_(StackFlow::of(events, stack_window_).budget()),
      totals_(events.size()) {
    if (options.is_lossless()) {
        ring_size_ =
            std::min<std::size_t>(LosslessRings::of(events, stack_window_).samples, OPKIN_MAX_RING_SIZE);
    }
    ring_size_ = options.ring_samples != 0 ? options.ring_size() : ring_size_;
    configure(options, events, target);
    if (const int reason = map_new_rings(read_status()); reason != 0) {
        throw os_error("cannot map the module's rings", reason);
    }
    waker.watch(device_.get());
}

void ModuleSampler::configure(const CaptureOptions& options, const std::vector<PlannedEvent>& events,
                              const Target& target) {
    // On real hardware the firmware may be using the HPET, and there is no way to find out.
    const bool is_default = options.source == SourceChoice::automatic && is_under_hypervisor() &&
                            why_hpet_is_unfit(events).empty();
    const auto clock = std::ranges::find_if(events, &PlannedEvent::is_clock);
    uses_hpet_ = clock != events.end() && (options.source == SourceChoice::hpet ||
                                           (is_default && clock->info.count <= OPKIN_MAX_HPET_PERIOD));
    while (true) {
        opkin_config config = describe(options, events, target, uses_hpet_, ring_size_);
        if (ioctl(device_.get(), OPKIN_CONFIGURE, &config) == 0) {
            return;
        }
        const int error_number = errno;
        if (error_number == ENOMEM && ring_size_ > plain_ring_size(1)) {
            ring_size_ /= 2;
            continue;
        }
        const std::string reason(RecordCursor({config.reason, sizeof config.reason}).text());
        if (config.failed_source != OPKIN_SOURCE_HPET) {
            throw os_error(
                "the module refused: " + reason, error_number,
                "Check the events, and that the module is from this release: opcontrol --deinit unloads it.");
        }
        if (!is_default) {
            throw Error("cannot sample by the HPET: " + reason,
                        error_number == EBUSY ? "Use --nmi-source=auto, which takes another source."
                                              : "Use --nmi-source=auto. QEMU needs -global hpet.msi=on.");
        }
        why_not_hpet_ = reason;
        uses_hpet_ = false;
    }
}

opkin_status ModuleSampler::read_status() const {
    opkin_status status = reported_;
    ioctl(device_.get(), OPKIN_GET_STATUS, &status);
    return status;
}

int ModuleSampler::map_new_rings(const opkin_status& status) {
    const auto page_size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    for (std::uint32_t cpu = 0; cpu < status.cpu_limit && rings_.size() < status.ring_count; ++cpu) {
        if (rings_.contains(cpu)) {
            continue;
        }
        MappedMemory memory(device_.get(), page_size + ring_size_,
                            static_cast<off_t>(cpu * (page_size + ring_size_)));
        if (memory) {
            auto* header = reinterpret_cast<opkin_ring_header*>(memory.bytes().data());
            const std::string_view data{&memory.bytes()[page_size], ring_size_};
            rings_[cpu] = {std::move(memory), {&header->head, &header->tail, data}};
        } else if (errno != ENXIO) {
            return errno;
        }
    }
    return 0;
}

void ModuleSampler::read_sample(std::string_view record, RecordBatch& batch) {
    if (stack_window_ == 0) {
        batch.samples.push_back(decode_sample(record));
    } else if (const std::optional<StackInRing> stack = decode_module_stack(record, stack_window_)) {
        stacks_.add(decode_sample(record), *stack, batch);
    } else {
        batch.counters.add(Counter::lost_by_kernel);
    }
}

void ModuleSampler::read(RecordBatch& batch) {
    // Only a full ring drops records, so a loss cannot be older than the last record of such a ring.
    Nanoseconds first_full = batch.read_at;
    for (auto& [cpu, ring] : rings_) {
        Nanoseconds last_time = checked_until_;
        const std::size_t used = ring.reader.drain([&](const opkin_header& header, std::string_view record) {
            last_time = header.time;
            if (header.type == OPKIN_RECORD_SAMPLE) {
                read_sample(record, batch);
            } else if (header.type == OPKIN_RECORD_PYTHON_CODE) {
                batch.python_code.emplace_back(record);
            } else if (std::optional<Change> change = decode_task_record(record)) {
                batch.changes.push_back(std::move(*change));
            }
        });
        first_full = used > ring_size_ / 2 ? std::min(first_full, last_time) : first_full;
    }
    const opkin_status status = read_status();
    batch.counters.add(Counter::lost_ring_full, status.dropped_samples - reported_.dropped_samples);
    batch.counters.add(Counter::missed_by_source, status.missed_samples - reported_.missed_samples);
    if (status.dropped_task_records != reported_.dropped_task_records) {
        batch.counters.add(Counter::lost_task_records,
                           status.dropped_task_records - reported_.dropped_task_records);
        batch.changes.push_back({first_full, RecordsLost{record_clock_now()}});
    }
    reported_ = status;
    checked_until_ = batch.read_at;
    map_new_rings(status);  // If that fails the ring fills, and its drops are counted.
}

void ModuleSampler::audit(RecordBatch& /*batch*/) {
    opkin_coverage totals{};
    if (ioctl(device_.get(), OPKIN_GET_COVERAGE, &totals) == 0) {
        for (std::size_t i = 0; i < totals_.size(); ++i) {
            const auto& event = totals.events[i];
            totals_[i] = {event.count,      event.running_ns, event.enabled_ns, event.throttled_ns,
                          event.overflowed, event.profiled,   event.missed};
        }
    }
}

bool ModuleSampler::pmu_is_nmi() const {
    std::uint32_t is_nmi = 0;
    return ioctl(device_.get(), OPKIN_GET_PMU_IS_NMI, &is_nmi) == 0 && is_nmi != 0;
}

bool ModuleSampler::is_blocked() const {
    std::uint32_t blocked = 0;
    return uses_hpet_ && ioctl(device_.get(), OPKIN_GET_HPET_BLOCKED, &blocked) == 0 && blocked != 0;
}

void ModuleSampler::follow(std::uint32_t pid) {
    if (ioctl(device_.get(), OPKIN_FOLLOW, std::uint64_t{pid}) != 0 && errno != ESRCH) {
        throw os_error("the module cannot follow process " + std::to_string(pid));
    }
}

Nanoseconds ModuleSampler::run_time() const {
    std::uint64_t time = 0;
    ioctl(device_.get(), OPKIN_GET_RUN_TIME, &time);
    return time;
}

void ModuleSampler::watch(std::uint64_t program, const opkin_python& python) {
    const opkin_watched_python watched{program, python};
    ioctl(device_.get(), OPKIN_WATCH_PYTHON, &watched);
}

void ModuleSampler::forget_code() {
    ioctl(device_.get(), OPKIN_FORGET_PYTHON_CODE, 0);
}

void ModuleSampler::set_sampling(bool on) {
    if (ioctl(device_.get(), on ? OPKIN_START : OPKIN_STOP, 0) != 0) {
        throw os_error("the module cannot start sampling", errno,
                       "The HPET may have been taken, or the kernel set to panic on unknown NMIs. "
                       "Shut down, and start again with --nmi-source=auto.");
    }
}

}  // namespace op
