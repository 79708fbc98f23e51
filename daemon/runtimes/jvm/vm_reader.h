// Reads one JVM through the host, and keeps track of when it may have freed methods or code.
#pragma once

#include "daemon/host/host.h"
#include "daemon/runtimes/jvm/code_blob.h"
#include "daemon/runtimes/jvm/vm_counters.h"

namespace op {

class VmReader {
public:
    VmReader(Host& host, std::shared_ptr<const VmLayout> layout) : host_(&host), layout_(std::move(layout)) {}

    [[nodiscard]] const VmLayout& layout() const { return *layout_; }

    /// Calls `read(memory, layout)`, as Host::with_memory() does. Empty if the JVM has gone, or did not
    /// answer.
    template <class Read, class Result = std::invoke_result_t<Read, ProcessMemory, VmLayout>>
    std::optional<Result> call(const Sample& sample, const Read& read) {
        if (sample.time <= failed_at_) {
            return std::nullopt;
        }
        auto [result, state] = host_->with_memory(
            sample.task, [vm = layout_, last = last_, time = sample.time, read](const ProcessMemory& memory) {
                Result first = read(memory, *vm);
                return std::pair(std::move(first), read_state(memory, *vm, last, time));
            });
        return note(state) ? std::optional(std::move(result)) : std::nullopt;
    }

    // When the JVM was last seen to free things of that kind.
    [[nodiscard]] Nanoseconds last_freed(const JavaMethod& /*method*/) const { return unloaded_at_; }
    [[nodiscard]] Nanoseconds last_freed(const CodeBlob& blob) const {
        return blob.kind == CodeBlob::Kind::compiled ? code_freed_at_ : 0;
    }

    // For one that has just been read: before this time, its address may have been another's.
    [[nodiscard]] Nanoseconds sure_since(const JavaMethod& method) const { return last_freed(method); }
    [[nodiscard]] Nanoseconds sure_since(const CodeBlob& blob);

    /// For one that was confirmed at `seen`: until when it has surely stayed, without another look.
    [[nodiscard]] Nanoseconds sure_until(const JavaMethod& method, Nanoseconds seen) const;
    [[nodiscard]] static Nanoseconds sure_until(const CodeBlob& /*blob*/, Nanoseconds seen) { return seen; }

private:
    struct State {
        VmCounters counters;
        bool is_alive = false;
        std::uint64_t unloaded_classes = 0;
        std::uint64_t major_collections = 0;
        bool is_code_cache_full = false;
        bool has_just_collected = false;  ///< Only in the first state, which has none to be compared with.
    };

    /// The newest compilation that had been seen by some time.
    struct Mark {
        std::uint64_t compile_id = 0;
        Nanoseconds time = 0;
    };

    static State read_state(const ProcessMemory& memory, const VmLayout& vm, const State& last,
                            Nanoseconds sampled_at);
    /// Returns whether the JVM is alive.
    bool note(const State& state);

    Host* host_;
    std::shared_ptr<const VmLayout> layout_;
    State last_;
    Nanoseconds read_at_ = 0;
    Nanoseconds failed_at_ = 0;
    Nanoseconds unloaded_at_ = 0;
    Nanoseconds code_freed_at_ = 0;
    std::uint64_t newest_compile_id_ = 0;
    std::array<Mark, 2> marks_;  ///< The older is first.
};

}  // namespace op
