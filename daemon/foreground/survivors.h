// The descendants that outlive operf's command, or the processes that it was attached to.
//
// A program that daemonises does all its work in such a process, so recording goes on. Others, such as an
// agent or a build server, stay idle for hours, and must not hold up the script that ran operf.
#pragma once

#include "daemon/foreground/interruption.h"
#include "daemon/recorder/recorder.h"

namespace op {

/// Records until they have exited or are idle, or until an interruption. Then names any that remain.
void record_survivors(Recorder& recorder, Interruption& interruption);

}  // namespace op
