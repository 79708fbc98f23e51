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
    /// The same with their descendants. This object must outlive the target.
    [[nodiscard]] Target family_target();
    /// Once a driver has opened family_target(): the processes that this user may not sample.
    [[nodiscard]] const std::vector<Warning>& warnings() const { return warnings_; }

    /// The pidfd of one that is still running, to wait on. -1 once all have exited.
    [[nodiscard]] int live_pidfd();

private:
    /// The processes to sample. Reads all of /proc.
    std::vector<std::uint32_t> scan_family();

    std::vector<std::uint32_t> pids_;
    std::vector<UniqueFd> pidfds_;
    std::vector<Warning> warnings_;  ///< As of the last scan.
};

}  // namespace op
