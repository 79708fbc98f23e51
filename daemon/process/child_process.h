// Another program, forked at once but held back from its exec until the caller is ready.
#pragma once

#include "libop/base/tool.h"
#include "libop/base/unique_fd.h"
#include "libop/format/window.h"

#include <functional>
#include <optional>

namespace op {

/// If fd 0, 1 or 2 is closed, fills it so that no file of ours gets that number. An exec closes it again.
void reserve_standard_fds();

/// The exit status as a shell gives it.
[[nodiscard]] int shell_status(int wait_status);

/// Something that the child does as soon as it is forked.
struct ChildStep {
    std::function<int()> run;  ///< Returns 0 or an errno.
    std::string failure;       ///< This and the next are for the error.
    std::string cure;
};

/// The child has the caller's input, output, environment and signal mask as they were at the fork.
class ChildProcess {
public:
    /// The program is looked for in PATH. Throws if one of `steps` fails, and the child then runs nothing.
    explicit ChildProcess(const Arguments& command, const std::vector<ChildStep>& steps = {});
    /// A child that was never released ends without running anything.
    ~ChildProcess();
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;

    [[nodiscard]] int pid() const { return pid_; }

    /// Returns 0 once the program runs, or the errno of its exec.
    [[nodiscard]] int release();

    /// Returns whether it has exited. With `block`, waits until it has.
    bool reap(bool block);
    [[nodiscard]] bool is_reaped() const { return wait_status_.has_value(); }

    // These three are valid once it is reaped.
    [[nodiscard]] int wait_status() const { return wait_status_.value_or(0); }
    [[nodiscard]] int exit_status() const { return shell_status(wait_status()); }
    [[nodiscard]] CpuTime cpu_time() const { return cpu_time_; }  ///< Includes its reaped children's.

private:
    int pid_ = -1;
    UniqueFd channel_;
    std::optional<int> wait_status_;
    CpuTime cpu_time_;
};

/// For a child whose release() returned `reason`: reaps it, prints the error, and returns 126 or 127.
int report_failed_exec(ChildProcess& child, const std::string& program, int reason);

}  // namespace op
