// operf's work: the recorder run in the foreground, for as long as its target lives.
#pragma once

#include "daemon/recorder/recorder.h"
#include "libop/base/tool.h"
#include "libop/format/layout.h"

namespace op {

struct ForegroundOptions {
    RecorderOptions recorder;
    std::string session_dir = layout::local_session_dir;
    std::string group;                     ///< May read the session. Empty for none.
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
