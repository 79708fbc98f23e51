#include "daemon/runtimes/jvm/vm_reader.h"

namespace op {

VmReader::State VmReader::read_state(const ProcessMemory& memory, const VmLayout& vm, const State& last,
                                     Nanoseconds sampled_at) {
    VmCounters counters = last.counters;
    counters.update(memory, vm);
    State state{.counters = counters, .unloaded_classes = counters.unloaded_classes.at(memory)};
    // From JDK 20 the garbage collector frees code. Before that a sweeper does, which has no counter, and
    // which takes seconds unless room is short.
    if (vm.version >= 20) {
        for (const VmCounters::Collector& collector : counters.major_collectors) {
            state.major_collections += collector.collections.at(memory);
        }
    } else {
        state.is_code_cache_full = std::ranges::any_of(vm.heaps, [&](const CodeHeap& heap) {
            return heap.used_end.at(memory) - heap.start > (heap.end - heap.start) / 4 * 3;
        });
    }
    if (!last.is_alive) {
        const Nanoseconds lag = std::max(record_clock_now(), sampled_at) - sampled_at;
        state.has_just_collected = counters.has_collected_since(memory, wall_clock_now() - lag - second);
    }
    state.is_alive = vm.call_stub_return_variable.at(memory) == vm.call_stub_return;
    return state;
}

bool VmReader::note(const State& state) {
    const Nanoseconds now = record_clock_now();
    if (!state.is_alive) {
        failed_at_ = now;
        return false;
    }
    const State before = last_.is_alive || state.has_just_collected ? last_ : state;
    last_ = state;
    read_at_ = now;
    if (state.unloaded_classes != before.unloaded_classes) {
        code_freed_at_ = unloaded_at_ = now;
    }
    if (state.major_collections != before.major_collections || state.is_code_cache_full) {
        code_freed_at_ = now;
    }
    if (now > marks_[1].time + 250 * millisecond) {
        marks_ = {marks_[1], {newest_compile_id_, now}};
    }
    return true;
}

// A class's memory is freed some time after it is counted. An agent that redefines one is not counted at all.
Nanoseconds VmReader::sure_until(const JavaMethod& /*method*/, Nanoseconds seen) const {
    const bool is_calm =
        last_.counters.unloaded_classes && unloaded_at_ + second < seen && read_at_ < seen + 5 * second;
    return is_calm ? std::max(seen, read_at_) : seen;
}

Nanoseconds VmReader::sure_since(const CodeBlob& blob) {
    newest_compile_id_ = std::max(newest_compile_id_, blob.compile_id());
    return blob.compile_id() <= marks_[0].compile_id ? std::min(marks_[0].time, last_freed(blob))
                                                     : last_freed(blob);
}

}  // namespace op
