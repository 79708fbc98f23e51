// The terminal view: its panes, its keys, and when it reads the session again.
#pragma once

#include "pp/view/live_recording.h"
#include "pp/view/loader.h"

namespace op {

/// Runs until the user quits. `recording` may be null. False if that ended without making a session.
[[nodiscard]] bool run_viewer(ViewSource source, LiveRecording* recording);

}  // namespace op
