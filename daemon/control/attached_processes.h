// The running processes that `operf --pid` was given.
#pragma once

#include "daemon/capture/cpu_meter.h"
#include "libop/base/unique_fd.h"

namespace op {

class AttachedProcesses {
public:
    /// Throws if one is not a running process.
    explicit AttachedProcesses(std::vector<std::uint32_t> pids);

    [[nodiscard]] Target target() const;
    [[nodiscard]] CpuMeter cpu_meter() const;

    /// Readable when one that had not ended has; -1 once all have.
    [[nodiscard]] int next_to_end();

private:
    std::vector<std::uint32_t> pids_;
    std::vector<UniqueFd> running_;
};

}  // namespace op
