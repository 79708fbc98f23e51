#include "daemon/runtimes/jvm/vm_counters.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

constexpr std::size_t max_perf_data_size = 65536;

/// `all` is the JVM's performance data, which lies at `start`.
VmField find_counter(std::string_view all, std::uint64_t start, const VmLayout& vm, std::string_view name) {
    for (std::size_t at = vm.perf_data.entry_offset.in(all); at < all.size();) {
        const std::string_view entry = all.substr(at);
        const std::size_t name_offset = std::min(vm.perf_data.name_offset.in(entry), entry.size());
        if (ByteCursor(entry.substr(name_offset)).string() == name) {
            return {start + at + vm.perf_data.data_offset.in(entry), 8};
        }
        at += std::clamp<std::size_t>(vm.perf_data.entry_length.in(entry), 16, max_perf_data_size);
    }
    return {};
}

}  // namespace

void VmCounters::update(const ProcessMemory& memory, const VmLayout& vm) {
    const std::uint64_t end = vm.perf_data.top.at(memory);
    if (end == searched_end) {
        return;
    }
    searched_end = end;
    const std::uint64_t start = vm.perf_data.start.at(memory);
    const std::string all = memory.bytes(start, std::min(end - start, max_perf_data_size));
    unloaded_classes = find_counter(all, start, vm, "java.cls.unloadedClasses");
    started_at = find_counter(all, start, vm, "sun.rt.createVmBeginTime");
    std::size_t number = 0;  // That one has only the young objects.
    for (Collector& collector : major_collectors) {
        const std::string prefix = fmt::format("sun.gc.collector.{}.", ++number);
        collector = {find_counter(all, start, vm, prefix + "invocations"),
                     find_counter(all, start, vm, prefix + "lastEntryTime"),
                     find_counter(all, start, vm, prefix + "lastExitTime")};
    }
}

bool VmCounters::has_collected_since(const ProcessMemory& memory, Nanoseconds time) const {
    return std::ranges::any_of(major_collectors, [&](const Collector& collector) {
        const Nanoseconds end = collector.ended_at.at(memory);
        return collector.began_at.at(memory) > end || started_at.at(memory) * millisecond + end > time;
    });
}

}  // namespace op
