#pragma once

#include "daemon/capture/capture_options.h"
#include "daemon/track/keep_options.h"
#include "libop/store/separation.h"

namespace op {

struct RecorderOptions {
    CaptureOptions capture;
    Separation separation;
    KeepOptions keep;

    friend bool operator==(const RecorderOptions&, const RecorderOptions&) = default;
};

}  // namespace op
