// Writes the next generation of `current` beside it: old windows merged, brief tasks folded, and the oldest
// part dropped where a bound asks for that.
//
// It reads only what had been written when it began, and so runs beside the recorder. That one has forgotten
// its descriptions by then, and refers to nothing earlier but the tasks that it remembers.
#pragma once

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
    std::vector<FileLength> files;  ///< Those of `current`.
    std::uint32_t recording = 0;    ///< The one that is going on.
    Nanoseconds elapsed = 0;        ///< Of that recording.
    RememberedTasks remembered;
    std::uint64_t refused_image = 0;  ///< The size of one that is waiting for room.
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
    SessionWriter writer;  ///< Of the recording that is going on.
};

struct Compacted {
    std::optional<NewGeneration> generation;  ///< Empty if it would have been like the old one.
    Dropped dropped;
    std::optional<Nanoseconds> oldest_age;   ///< Of the windows that stay.
    std::vector<std::string> unused_images;  ///< Files of the image store that no session needs any more.
    SizeBudget budget;                       ///< As other sessions and files leave it now.
};

/// Throws Error, or CompactionStopped. The caller then removes what there is of the new generation.
[[nodiscard]] Compacted compact(const Directory& root, const CompactionRequest& request,
                                ImagesOfOthers& others, const std::stop_token& stop = {});

}  // namespace op
