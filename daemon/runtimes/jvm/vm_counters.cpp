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
    collection_times.clear();
    std::size_t collector = 0;  // That one has only the young objects.
    for (VmField& counter : major_collections) {
        const std::string prefix = fmt::format("sun.gc.collector.{}.", ++collector);
        counter = find_counter(all, start, vm, prefix + "invocations");
        collection_times.push_back(find_counter(all, start, vm, prefix + "lastEntryTime"));
        collection_times.push_back(find_counter(all, start, vm, prefix + "lastExitTime"));
    }
}

Nanoseconds VmCounters::last_collected(const ProcessMemory& memory) const {
    Nanoseconds latest = 0;
    for (const VmField& time : collection_times) {
        latest = std::max<Nanoseconds>(latest, time.at(memory));
    }
    return started_at.at(memory) * millisecond + latest;
}

}  // namespace op
