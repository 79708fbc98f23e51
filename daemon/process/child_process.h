// Another program, forked at once but held back from its exec until the caller is ready.
#pragma once

#include "libop/base/tool.h"
#include "libop/base/unique_fd.h"
#include "libop/format/window.h"

#include <functional>
#include <optional>

namespace op {

/// Keeps 0, 1 and 2 from being given to our own files if they are closed. A child still finds them closed.
void reserve_standard_descriptors();

/// The child has the caller's input, output, environment and signal mask as they were at the fork.
class ChildProcess {
public:
    /// The program is looked for in PATH. `prepare` runs in the child at once, and returns 0 or an errno,
    /// which is thrown here.
    explicit ChildProcess(const Arguments& command, const std::function<int()>& prepare = {});
    /// A child that was never released ends without running anything.
    ~ChildProcess();
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;

    [[nodiscard]] int pid() const { return pid_; }

    /// Returns 0 once the program runs, or the errno of its exec.
    [[nodiscard]] int release();

    /// Reaps it if it has ended. With `block`, waits until it has.
    bool reap(bool block);
    [[nodiscard]] bool is_reaped() const { return wait_status_.has_value(); }

    /// Once reaped: as from waitpid(); as a shell gives it; and its CPU time, with its own reaped children's.
    [[nodiscard]] int wait_status() const { return wait_status_.value_or(0); }
    [[nodiscard]] int exit_status() const;
    [[nodiscard]] CpuTime cpu_time() const { return cpu_time_; }

private:
    int pid_ = -1;
    UniqueFd channel_;
    std::optional<int> wait_status_;
    CpuTime cpu_time_;
};

/// Reaps a child whose release() gave `reason`, says why, and returns the status that a shell would.
int report_failed_exec(ChildProcess& child, const std::string& program, int reason);

}  // namespace op
