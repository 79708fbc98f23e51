// The stack of one of perf's samples, as the pipeline takes it.
#pragma once

#include "daemon/perf_data/record_decoder.h"

namespace op {

class RecordedStack {
public:
    /// `machine` is PerfHeader::machine().
    RecordedStack(const RecordedSample& sample, const RecordedEvent& event, unsigned machine);
    RecordedStack(const RecordedStack&) = delete;
    RecordedStack& operator=(const RecordedStack&) = delete;

    [[nodiscard]] const StackCopy& copy() const { return copy_; }
    [[nodiscard]] std::size_t bytes_held() const;

    /// Set if its user frames are to come in a DeferredChain.
    [[nodiscard]] std::optional<std::uint64_t> cookie() const { return cookie_; }
    void complete(const DeferredChain& deferred);

private:
    void split_chain(std::string_view chain);

    StackCopy copy_;
    std::vector<std::uint64_t> kernel_;
    std::vector<std::uint64_t> user_;
    std::string bytes_;
    std::optional<std::uint64_t> cookie_;
    std::size_t max_frames_;
};

[[nodiscard]] inline bool has_stacks(const RecordedEvent& event) {
    return event.has(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
}

}  // namespace op
