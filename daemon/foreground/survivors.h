// The descendants that outlive operf's command, or the processes that it was attached to.
//
// A program that daemonises does all its work in one. Others, such as an agent or a build server, only wait,
// and a script must not wait with them.
#pragma once

#include "daemon/recorder/recorder.h"

namespace op {

/// Records until they have ended or are idle, and names any that remain. `work` waits for at most so many
/// milliseconds, runs the recorder, and returns whether to go on.
void record_survivors(Recorder& recorder, const std::function<bool(int timeout)>& work);

}  // namespace op
