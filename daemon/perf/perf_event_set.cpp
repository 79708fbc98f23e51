#include "daemon/perf/perf_event_set.h"

#include "daemon/perf/perf_refusal.h"
#include "daemon/system/online_cpus.h"
#include "libop/base/file_io.h"
#include "libop/events/machine.h"

#include <sys/ioctl.h>

#include <algorithm>

namespace op {
namespace {

std::size_t page_size() {
    return static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

/// It is fixed at boot. 0 if unknown.
std::size_t possible_cpu_count() {
    static const std::size_t count =
        parse_cpu_list(read_file("/sys/devices/system/cpu/possible").value_or("")).size();
    return count;
}

}  // namespace

std::uint64_t PerfEventSet::Cpu::take_lost() {
    const std::uint64_t lost = std::max(lost_in_records, lost_in_counter);
    return lost - std::exchange(lost_reported, lost);
}

void PerfEventSet::Cpu::read_counts() {
    total.count = total.enabled = total.running = 0;
    lost_in_counter = 0;
    for (const UniqueFd& event : events) {
        struct {
            std::uint64_t count, enabled, running, lost;
        } values{};
        if (::read(event.get(), &values, sizeof values) > 0) {
            total.count += values.count;
            total.enabled += values.enabled;
            total.running += values.running;
            lost_in_counter += values.lost;
        }
    }
}

PerfEventSet::PerfEventSet(std::string name, const perf_event_attr& attributes, const Target& target,
                           std::size_t ring_size, const Waker& waker, std::vector<PerfCode> codes)
    : name_(std::move(name)),
      attributes_(attributes),
      codes_(std::move(codes)),
      target_(target),
      tids_(target.per_task() ? target.list_tasks() : std::vector{UINT32_MAX}),
      ring_size_(ring_size),
      waker_(&waker) {
    attributes_.read_format =
        PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST;
    attributes_.use_clockid = 1;
    attributes_.clockid = CLOCK_MONOTONIC;
    attributes_.sample_id_all = 1;
    attributes_.inherit = target.per_task() ? 1 : 0;
    if (attributes_.watermark == 0) {
        attributes_.watermark = 1;
        attributes_.wakeup_watermark = static_cast<std::uint32_t>(ring_size / 4);
    }
    open_first_cpus();
}

void PerfEventSet::open_first_cpus() {
    const std::vector<CoreKind> kinds = current_core_kinds();
    lacks_a_kind_ = codes_.size() < kinds.size();
    // A task's events can be opened on a CPU that is offline, and must be: one that is opened later does not
    // reach the tasks that were started meanwhile.
    for (const int cpu : target_.per_task() ? present_cpus() : online_cpus()) {
        try {
            open_cpu(cpu, kinds);
        } catch (const Error& error) {
            const bool is_in_hotplug = error.error_number() == ENODEV && !cpus_.empty();
            if (!is_in_hotplug) {
                throw;
            }
        }
    }
}

std::vector<CoreKind> PerfEventSet::current_core_kinds() const {
    // The kernel reports a CPU's kind only while it is online.
    return codes_.empty() || codes_.front().kind.empty() ? std::vector<CoreKind>{} : read_core_kinds();
}

UniqueFd PerfEventSet::open_event(int cpu, int tid) {
    const bool by_cgroup = target_.scope == Scope::cgroup;
    while (true) {
        UniqueFd event = open_perf_event(attributes_, by_cgroup ? target_.cgroup_fd : tid, cpu,
                                         by_cgroup ? PERF_FLAG_PID_CGROUP : 0);
        const int reason = errno;
        if (event || reason == ESRCH) {  // That task has exited.
            return event;
        }
        if (reason == EINVAL && (attributes_.read_format & PERF_FORMAT_LOST) != 0) {  // Before Linux 6.0.
            attributes_.read_format &= ~std::uint64_t{PERF_FORMAT_LOST};
        } else if (reason == EINVAL && (attributes_.sample_type & PERF_SAMPLE_CGROUP) != 0) {
            attributes_.sample_type &= ~std::uint64_t{PERF_SAMPLE_CGROUP};
        } else {
            throw sampling_error(name_, cpu, target_, reason);
        }
    }
}

void PerfEventSet::map_ring(Cpu& cpu, int fd) {
    cpu.memory = MappedMemory(fd, page_size() + ring_size_);
    if (!cpu.memory) {
        throw RingRefused(
            os_error("cannot map the ring of " + name_, errno,
                     "Raise the limit on locked memory (ulimit -l) or kernel.perf_event_mlock_kb."));
    }
    auto* control = reinterpret_cast<perf_event_mmap_page*>(cpu.memory.bytes().data());
    cpu.ring = {&control->data_head, &control->data_tail, {&cpu.memory.bytes()[page_size()], ring_size_}};
}

bool PerfEventSet::open_cpu(int number, std::span<const CoreKind> kinds) {
    if (const PerfCode* code = code_on_cpu(codes_, number, kinds)) {
        select_event(attributes_, *code);
    } else if (!codes_.empty()) {
        return false;
    }
    Cpu cpu{.incarnation = cpu_incarnation(number)};
    for (const std::uint32_t tid : tids_) {
        UniqueFd event = open_event(number, static_cast<int>(tid));
        if (!event) {
            continue;
        }
        attach_filter(event);  // Before the ring, so that it gets no sample that the filter would drop.
        if (cpu.events.empty()) {
            map_ring(cpu, event.get());
        } else if (ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, cpu.events.front().get()) != 0) {
            throw os_error("cannot share a ring between threads");
        }
        waker_->watch(event.get());
        cpu.events.push_back(std::move(event));
    }
    if (!cpu.events.empty()) {
        cpus_[number] = std::move(cpu);
    }
    return cpus_.contains(number);
}

void PerfEventSet::attach_filter(const UniqueFd& event) const {
    if (filter_ >= 0 && ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, filter_) != 0) {
        throw os_error("cannot attach a BPF program to " + name_);
    }
}

void PerfEventSet::set_filter(int program) {
    filter_ = program;
    for (const auto& [number, cpu] : cpus_) {
        std::ranges::for_each(cpu.events, [this](const UniqueFd& event) { attach_filter(event); });
    }
}

void PerfEventSet::set_enabled(bool on) {
    attributes_.disabled = on ? 0 : 1;
    for (const auto& [number, cpu] : cpus_) {
        for (const UniqueFd& event : cpu.events) {
            if (ioctl(event.get(), on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) != 0) {
                throw os_error("cannot switch " + name_);
            }
        }
    }
}

void PerfEventSet::drop_offline_cpus(const std::function<void()>& drain) {
    std::vector<int> offline;
    for (auto& [number, cpu] : cpus_) {
        if (cpu_incarnation(number) != cpu.incarnation) {
            cpu.read_counts();
            offline.push_back(number);
        }
    }
    if (!offline.empty()) {
        drain();
    }
    for (const int number : offline) {
        offline_total_ += cpus_[number].total;
        cpus_.erase(number);
    }
}

PerfEventSet::Hotplug PerfEventSet::follow_hotplug(const std::function<void()>& drain) {
    if (!target_.per_task()) {  // Events that belong to a task survive a CPU going offline.
        drop_offline_cpus(drain);
    }
    Hotplug hotplug;
    if (cpus_.size() == possible_cpu_count()) {
        return hotplug;
    }
    const std::vector<CoreKind> kinds = current_core_kinds();
    for (const int cpu : online_cpus()) {
        if (cpus_.contains(cpu)) {
            continue;
        }
        if (target_.per_task()) {
            hotplug.misses_a_cpu |=
                !cpus_.empty() && (codes_.empty() || code_on_cpu(codes_, cpu, kinds) != nullptr);
            continue;
        }
        try {
            if (open_cpu(cpu, kinds)) {
                hotplug.opened.push_back(cpu);
            }
        } catch (const Error& error) {
            // The next call tries again.
            hotplug.misses_a_cpu |= error.error_number() != ENODEV;  // ENODEV: in mid-hotplug.
        }
    }
    return hotplug;
}

EventTotal PerfEventSet::total() const {
    EventTotal sum = offline_total_;
    for (const auto& [number, cpu] : cpus_) {
        sum += cpu.total;
    }
    // A task's event on one CPU is enabled wherever the task runs, even where a kind of core lacks the event.
    if (target_.per_task() && !cpus_.empty()) {
        sum.enabled = lacks_a_kind_ ? sum.running : sum.enabled / cpus_.size();
    }
    return sum;
}

}  // namespace op
