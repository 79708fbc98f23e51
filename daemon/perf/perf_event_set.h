// One perf event, opened on every CPU for a target, with a ring for each CPU.
#pragma once

#include "daemon/perf/ring_reader.h"
#include "daemon/records/target.h"
#include "daemon/system/mapped_memory.h"
#include "daemon/system/waker.h"
#include "libop/base/error.h"
#include "libop/events/core_kinds.h"
#include "libop/format/window.h"

#include <linux/perf_event.h>

#include <map>

namespace op {

/// Not enough memory can be locked. Smaller rings may work.
struct RingRefused : Error {
    explicit RingRefused(const Error& error) : Error(error) {}
};

class PerfEventSet {
public:
    struct Cpu {
        std::uint64_t incarnation = 0;
        std::vector<UniqueFd> events;  ///< One, or one for each task.
        MappedMemory memory;
        RingReader<perf_event_header> ring;
        std::uint64_t lost_in_records = 0;  ///< The sum of the LOST records, kept by the caller.
        std::uint64_t lost_in_counter = 0;  ///< From read(). It includes losses that have no record yet.
        std::uint64_t lost_reported = 0;
        EventTotal total;

        /// Records lost since the last call.
        std::uint64_t take_lost();
        /// Brings `total`'s count and times, and `lost_in_counter`, up to date. It interrupts that CPU.
        void read_counts();
    };

    /// `name` is for errors. The reader is woken when a ring is a quarter full, unless
    /// `attributes` has a watermark. `codes`, if given, select the event on each CPU.
    PerfEventSet(std::string name, const perf_event_attr& attributes, const Target& target,
                 std::size_t ring_size, const Waker& waker, std::vector<PerfCode> codes = {});

    void set_enabled(bool on);

    /// Attaches a BPF program that filters samples, on present and future CPUs. Its fd is borrowed.
    void set_filter(int program);

    struct Hotplug {
        std::vector<int> opened;
        bool misses_a_cpu = false;  ///< The event could not be opened on some online CPU.
    };

    /// Opens the event on CPUs that have come online. The rings of those that went offline are dropped, once
    /// `drain` has emptied all rings.
    Hotplug follow_hotplug(const std::function<void()>& drain);

    [[nodiscard]] std::map<int, Cpu>& cpus() { return cpus_; }
    [[nodiscard]] EventTotal total() const;

private:
    /// False if there is nothing to open there.
    bool open_cpu(int number, std::span<const CoreKind> kinds);
    [[nodiscard]] std::vector<CoreKind> current_core_kinds() const;
    void open_first_cpus();
    void drop_offline_cpus(const std::function<void()>& drain);
    UniqueFd open_event(int cpu, int tid);
    void map_ring(Cpu& cpu, int fd);
    void attach_filter(const UniqueFd& event) const;

    std::string name_;
    perf_event_attr attributes_;
    std::vector<PerfCode> codes_;
    Target target_;
    std::vector<std::uint32_t> tids_;  ///< Just -1, for every task, if the events are per CPU.
    std::size_t ring_size_;
    const Waker* waker_;
    bool lacks_a_kind_ = false;  ///< Of core.
    int filter_ = -1;
    std::map<int, Cpu> cpus_;
    EventTotal offline_total_;  ///< Of CPUs that went offline.
};

}  // namespace op
