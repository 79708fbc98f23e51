// Steps through HotSpot's frames on x86-64.
#pragma once

#include "daemon/runtimes/jvm/vm_code.h"
#include "daemon/unwind/frame_cursor.h"

namespace op {

/// As LanguageRuntime::step().
[[nodiscard]] Failure step_in_hotspot(VmCode& code, const Sample& sample, const UserFrame& native,
                                      FrameCursor& cursor, std::vector<UserFrame>& frames);

}  // namespace op
