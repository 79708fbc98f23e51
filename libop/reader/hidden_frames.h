// Moves samples from the functions that they are charged to, back into the interpreter's frames where they
// fell.
#pragma once

#include "libop/session/session.h"

#include <functional>

namespace op {

class HiddenFrames {
public:
    explicit HiddenFrames(Session& session) : session_(&session) {}

    /// Passes on the rows of `block`, whose ids are the session's, in a block for each image that they fell
    /// in.
    void expand(const SampleBlock& block, const std::function<void(const SampleBlock&)>& visit);

private:
    StackId extend(StackId caller, ImageId image, FileOffset offset);

    Session* session_;
    std::map<std::tuple<StackId, ImageId, FileOffset>, StackId> added_;
};

}  // namespace op
