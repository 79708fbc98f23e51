// The outermost frames of a thread, for a stack that was followed by the kernel's frame pointer chain.
//
// The chain ends at the C library's start-up code, which keeps no frame pointer. But those frames last as
// long as the thread, so they can be read from the process later.
#pragma once

#include "daemon/host/host.h"
#include "daemon/unwind/frame_cursor.h"

#include <map>

namespace op {

class StackBases {
public:
    /// The callers that start-up code has. Frames further in may have changed since the sample.
    static constexpr std::size_t max_callers(TaskRef task) { return task.tid == task.pid ? 2 : 1; }

    explicit StackBases(Host& host) : host_(&host) {}

    /// The stack from the last frame record that the cursor has passed on the chain. Valid until the next
    /// call.
    [[nodiscard]] std::optional<StackMemory> find(const Sample& sample, const FrameCursor& cursor);

private:
    struct Base {
        std::uint64_t start = 0;
        std::string bytes;  ///< Empty if the thread had moved on.
        Nanoseconds next_try = 0;
    };

    [[nodiscard]] Base read(const Sample& sample, const ChainPosition& chain, unsigned word) const;

    Host* host_;
    std::map<std::pair<std::uint32_t, RuntimeAddress>, Base> known_;  ///< By tid and return address.
    Nanoseconds next_read_ = 0;
};

}  // namespace op
