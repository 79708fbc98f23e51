// The stack that a signal interrupted, when its handler runs on another (sigaltstack).
//
// A sample copies only the handler's stack. The other does not change until the handler returns, so it
// can be read from the process later, provided that the same handler is then still running.
#pragma once

#include "daemon/host/host.h"
#include "daemon/unwind/architecture.h"
#include "daemon/unwind/stack_memory.h"

#include <string>
#include <vector>

namespace op {

class InterruptedStacks {
public:
    explicit InterruptedStacks(Host& host) : host_(&host) {}

    /// `interrupted` came from a signal frame in `handler`, at `context`.
    /// The result is valid until the next call.
    std::optional<StackMemory> find(TaskRef task, const StackMemory& handler, const SignalContext& context,
                                    const UserRegisters& interrupted);

    /// For a thread that was seen outside any handler.
    void forget(std::uint32_t tid) {
        if (!known_.empty()) {
            std::erase_if(known_, [&](const Known& known) { return known.tid == tid; });
        }
    }

private:
    struct Known {
        std::uint32_t tid = 0;
        UserRegisters registers{};
        std::string bytes;  ///< Empty if the handler had returned.
    };

    Host* host_;
    std::vector<Known> known_;  ///< The oldest comes first.
};

}  // namespace op
