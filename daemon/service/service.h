// oprofiled's work: the recorder run in the background, controlled by opcontrol and by signals.
#pragma once

#include "daemon/settings/settings.h"

namespace op {

struct ServiceOptions {
    Settings settings;
    bool start = false;  ///< Sample at once, rather than wait for a start request.
    bool foreground = false;
};

/// Unless in the foreground, the calling process returns as soon as the daemon is ready or has failed.
int run_service(const ServiceOptions& options);

}  // namespace op
