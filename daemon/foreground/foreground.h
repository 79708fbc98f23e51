// operf's work: the recorder run in the foreground, for as long as its target lives.
#pragma once

#include "daemon/process/child_process.h"
#include "daemon/settings/settings.h"
#include "libop/stream/stream_writer.h"

#include <memory>

namespace op {

struct ForegroundOptions {
    Settings settings;
    std::shared_ptr<StreamWriter> stream;  ///< In place of the session directory.
    bool append = false;
    bool joins_output =
        false;  ///< A command's errors go to standard output, so optop can tell them from ours.
    std::optional<Nanoseconds> duration;      ///< Any recording ends when it has lasted so long.
    std::optional<ChildStep> change_of_user;  ///< For a command.
};

/// Records until the command has exited, and whatever it left running has exited too or is idle.
/// Returns the command's exit status, as a shell would give it, even if it outlasts the duration.
int profile_command(ForegroundOptions options, const Arguments& command);

/// The same for running processes. A signal ends the recording early.
int profile_processes(const ForegroundOptions& options, const std::vector<std::uint32_t>& pids);

/// Records until a signal comes.
int profile_machine(const ForegroundOptions& options);

/// Records a cgroup and those below it, until a signal comes or it is removed.
int profile_cgroup(const ForegroundOptions& options, const std::string& directory_or_name);

}  // namespace op
