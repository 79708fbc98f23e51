// Works out which native frame is running each group of a sample's Python frames.
#pragma once

#include "daemon/records/stack_copy.h"
#include "daemon/unwind/user_frame.h"

namespace op {

/// The frames of one call of the evaluator.
struct PythonGroup {
    std::span<const opkin_python_frame> frames;
    std::uint64_t anchor = 0;  ///< 0 if the list of frames was cut before it.
    std::size_t host = 0;      ///< The index of the native frame that runs them.
};

/// Fills `groups`, innermost first, without their hosts. None of them is empty.
void group_python_frames(const StackCopy& stack, opkin_python_anchors anchors,
                         std::vector<PythonGroup>& groups);

/// Gives each group its host. Those beyond the end of a truncated stack get its last frame. It truncates the
/// stack where the rest cannot be placed. False if the two stacks contradict each other.
[[nodiscard]] bool place_python_groups(std::span<PythonGroup> groups, std::vector<UserFrame>& frames,
                                       WalkEnd& end,
                                       const std::function<bool(const UserFrame&)>& is_evaluator);

}  // namespace op
