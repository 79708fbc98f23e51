// Unwind rules for generated code: from the runtime's jitdump, or else from the code in the process's memory.
#pragma once

#include "daemon/host/host.h"
#include "daemon/jit/jit_unwind_tables.h"
#include "daemon/unwind/frame_rule.h"
#include "libop/base/hash_map.h"

#include <map>

namespace op {

class GeneratedRules {
public:
    explicit GeneratedRules(Host& host) : host_(&host) {}

    /// `tables` may be null. The rule has offsets, or no data.
    [[nodiscard]] FrameRule rule_at(const Sample& sample, const Mapping& mapping,
                                    const JitUnwindTables* tables, RuntimeAddress address, Arrival arrival);

private:
    struct Known {
        FrameRule rule;
        std::size_t code_hash = 0;  ///< Of the bytes at the address, since a runtime may replace them.
        Nanoseconds next_check = 0;
    };

    struct Block {
        std::string bytes;
        Nanoseconds read_at = 0;
    };

    /// As they were at some time after the sample.
    std::string bytes_at(const Sample& sample, const Mapping& mapping, RuntimeAddress address,
                         std::size_t size);

    Host* host_;
    /// By pid, address and arrival, and the time of the mapping.
    HashMap<std::array<std::uint64_t, 4>, Known> rules_;
    std::map<std::pair<std::uint32_t, RuntimeAddress>, Block> blocks_;
};

}  // namespace op
