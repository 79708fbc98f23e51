// Whose view of the file system a process had when it mapped a file, for when it has gone since.
//
// A process starts with its creator's view. BPF and the module say at each exec and exit whether it still has
// that. Perf alone does not, but what changes a view is as a rule a program of its own, such as chroot,
// unshare, nsenter or runc. So the creator's view is also relied on only if no other program ran in between.
#pragma once

#include "daemon/records/records.h"

#include <span>
#include <vector>

namespace op {

struct Ancestor {
    std::uint32_t pid = 0;
    bool shares_view = false;  ///< It had the same root and mounts, if all nearer ones have exited.
};

struct ProcessOrigin {
    bool has_execed_since = false;  ///< Then /proc shows a later program.
    bool awaits_record = false;     ///< The exec or exit that will tell whose view it had has yet to be read.
    std::vector<Ancestor> ancestors;  ///< The creator first.
};

/// Remembers the last few thousand processes.
class ProcessOrigins {
public:
    /// They need not be in time order.
    void note(std::span<const Change> changes);

    /// For a process that was running already, with the recorder's view. The recorder stands in for its
    /// creator.
    void note_running(std::uint32_t pid, Nanoseconds time);

    [[nodiscard]] ProcessOrigin find(std::uint32_t pid, Nanoseconds mapped_at) const;

private:
    struct Process {
        std::uint32_t pid = 0;
        std::uint32_t creator = 0;
        bool has_own_view = false;
        std::optional<Nanoseconds> view_reported_at;  ///< Empty if the driver never reports that.
        Nanoseconds created_at = 0;
        std::vector<Nanoseconds> execs;  ///< The first two and the last, in order.
    };

    void note_view(std::uint32_t pid, Nanoseconds time, bool has_own_root);
    /// An empty one, if it is not known.
    [[nodiscard]] const Process& known(std::uint32_t pid) const;
    Process& slot_for(std::uint32_t pid);

    std::vector<Process> processes_ = std::vector<Process>(4096);  // By the pid's low bits.
};

}  // namespace op
