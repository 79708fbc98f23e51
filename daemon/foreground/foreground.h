// operf's work: the recorder run in the foreground, for as long as its target lives.
#pragma once

#include "daemon/settings/settings.h"
#include "libop/stream/stream_writer.h"

namespace op {

struct ForegroundOptions {
    Settings settings;
    std::shared_ptr<StreamWriter> stream;  ///< In place of the session directory.
    bool append = false;
};

/// Until the command has ended, and what it left running has too or is idle.
/// Returns the command's exit status, as a shell would give it.
int profile_command(const ForegroundOptions& options, const Arguments& command);

/// Likewise for the last of them, or until a signal comes.
int profile_processes(const ForegroundOptions& options, const std::vector<std::uint32_t>& pids);

/// Until a signal comes.
int profile_machine(const ForegroundOptions& options);

}  // namespace op
