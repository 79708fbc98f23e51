// The running processes that `operf --pid` or `ocount --process-list` was given.
#pragma once

#include "daemon/records/target.h"
#include "libop/base/unique_fd.h"

namespace op {

class AttachedProcesses {
public:
    /// Throws if one is not a running process.
    explicit AttachedProcesses(std::vector<std::uint32_t> pids);

    /// For per-task events on their threads.
    [[nodiscard]] Target target() const;
    /// With their descendants too. Those that this user may not sample are named in `warnings`.
    [[nodiscard]] Target family_target(std::vector<Warning>& warnings) const;

    /// Readable when one that had not ended has; -1 once all have.
    [[nodiscard]] int next_to_end();

private:
    std::vector<std::uint32_t> pids_;
    std::vector<UniqueFd> running_;
};

}  // namespace op
