// oprofiled's work: the recorder run in the background, controlled by opcontrol and by signals.
#pragma once

#include "daemon/settings/settings.h"

namespace op {

/// What opcontrol may ask of the daemon.
namespace verb {
inline constexpr const char* start = "start";
inline constexpr const char* stop = "stop";
inline constexpr const char* dump = "dump";
inline constexpr const char* reset = "reset";
inline constexpr const char* save = "save";
inline constexpr const char* shutdown = "shutdown";
/// The reply is "running" or "paused" on a line, then lines for --status.
inline constexpr const char* status = "status";
/// The reply is the settings that the daemon runs with, as in daemonrc.
inline constexpr const char* settings = "settings";
}  // namespace verb

struct ServiceOptions {
    Settings settings;
    bool start = false;  ///< Sample at once, rather than wait for a start request.
    bool foreground = false;
};

/// Unless in the foreground, the calling process returns as soon as the daemon is ready or has failed.
int run_service(const ServiceOptions& options);

}  // namespace op
