// Asks the host about each change as soon as it arrives. By the time that it comes up in order, its file,
// its cgroup or its command line may be gone.
#pragma once

#include "daemon/host/host.h"
#include "daemon/runtimes/runtimes.h"
#include "daemon/tasks/resolved_change.h"

namespace op {

class ChangeResolver {
public:
    /// `reads_command_lines` is for a driver that cannot capture them at the exec itself.
    ChangeResolver(Host& host, Runtimes& runtimes, bool reads_command_lines)
        : host_(&host), runtimes_(&runtimes), reads_command_lines_(reads_command_lines) {}

    /// Takes the changes out of `batch`. The tracker has had all up to `tracked_until`.
    [[nodiscard]] std::vector<ResolvedChange> resolve(RecordBatch& batch, Nanoseconds tracked_until);

private:
    struct Exec {
        std::uint32_t pid = 0;
        Nanoseconds time = 0;
    };

    void add(Nanoseconds time, const CodeMapped& mapped);
    template <class Kind>
    void add(Nanoseconds time, Kind what);
    void add_command_lines(Nanoseconds tracked_until);
    void add_census(Nanoseconds now);

    Host* host_;
    Runtimes* runtimes_;
    bool reads_command_lines_;
    std::vector<ResolvedChange> resolved_;
    std::vector<Exec> execs_without_line_;
    std::vector<std::uint32_t> execs_without_program_;  ///< Their pids. An exec maps its program first.
    bool needs_census_ = false;
    Nanoseconds next_census_ = 0;
};

}  // namespace op
