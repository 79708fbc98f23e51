// Writes the next generation of `current` beside it: old windows merged, brief tasks folded, and the oldest
// part dropped if a limit requires it.
//
// It reads only what had been written when it began, so it can run beside the recorder. From that moment the
// recorder describes images, contexts and stacks again, and refers to nothing older except remembered tasks.
#pragma once

#include "daemon/retain/frame_plan.h"
#include "daemon/retain/other_sessions.h"
#include "daemon/retain/retention_options.h"
#include "daemon/retain/size_budget.h"
#include "daemon/tasks/remembered_tasks.h"
#include "libop/writer/session_folder.h"
#include "libop/writer/session_writer.h"

#include <stop_token>

namespace op {

struct CompactionRequest {
    RetentionOptions options;
    std::vector<FileLength> files;  ///< The files of `current`.
    std::uint32_t recording = 0;    ///< The number of the open recording.
    Nanoseconds elapsed = 0;        ///< Of that recording.
    RememberedTasks remembered;
    std::uint64_t refused_image = 0;  ///< The size of an image that is waiting for disk space.
    FrameLimits frame_limits;
};

struct Dropped {
    std::uint64_t samples = 0;
    std::uint64_t windows = 0;
    std::uint64_t tasks = 0;
    Nanoseconds until = 0;  ///< On the wall clock.
    bool for_size = false;  ///< Otherwise for age.
};

struct NewGeneration {
    std::shared_ptr<SessionFolder> folder;
    SessionWriter writer;  ///< For the open recording.
};

struct Compacted {
    std::optional<NewGeneration> generation;  ///< Empty if there was nothing to change.
    Dropped dropped;
    Nanoseconds oldest_age = 0;              ///< Of the oldest window that is kept, if any.
    std::vector<std::string> unused_images;  ///< Files of the image store that no session needs any more.
    SizeBudget budget;                       ///< What other sessions and files now leave of --max-size.
};

/// Throws Error, or CompactionStopped. The caller then removes the partial new generation.
[[nodiscard]] Compacted compact(const Directory& root, const CompactionRequest& request,
                                ImagesOfOthers& others, const std::stop_token& stop = {});

}  // namespace op
