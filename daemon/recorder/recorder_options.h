#pragma once

#include "daemon/keeper/keep_options.h"
#include "daemon/records/capture_options.h"
#include "daemon/retain/retention_options.h"
#include "libop/format/separation.h"

namespace op {

struct RecorderOptions {
    CaptureOptions capture;
    Separation separation;
    KeepOptions keep;
    RetentionOptions retention;
    std::string vmlinux;              ///< A full path, or empty.
    std::vector<std::string> images;  ///< The filter: full paths, or labels of kernel code. Empty for all.
    std::vector<std::string> log_topics;
    bool is_repeat = false;     ///< The recording is one run of `operf --repeat`.
    bool early_window = false;  ///< The first window is short, for a live view that waits for it.

    friend bool operator==(const RecorderOptions&, const RecorderOptions&) = default;
};

}  // namespace op
