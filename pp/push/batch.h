// Reads the windows that a plan names, and makes the fleet's rows of them.
#pragma once

#include "pp/push/local_session.h"
#include "pp/query/image_cache.h"

namespace op::fleet {

/// The rows' days and recordings are left to the sender, and so is what it knows of itself.
struct Batch {
    std::vector<CgroupRow> cgroups;
    std::vector<ContextRow> contexts;
    std::vector<ImageRow> images;
    std::vector<FrameRow> frames;
    std::vector<StackRow> stacks;
    std::vector<MinuteRow> minutes;  ///< One for each of the plan's.
};

/// With `may_wait`, it is empty if the recorder is still copying an image that names are needed from.
[[nodiscard]] std::optional<Batch> read_batch(const LocalSession& session, const PushedRecording& recording,
                                              const PushPlan& plan, ImageCache& images, bool may_wait);

}  // namespace op::fleet
