// How opcontrol finds, starts, talks to and ends a daemon.
#pragma once

#include "daemon/output/control_socket.h"
#include "daemon/settings/settings.h"
#include "libop/base/error.h"

namespace op {

/// The daemon was there a moment ago. Another opcontrol has shut it down, or it was killed.
struct DaemonGone : Error {
    explicit DaemonGone(const std::string& session_dir);
};

class DaemonClient {
public:
    /// Nothing if no daemon records into that directory. Waits for one that is starting or ending.
    [[nodiscard]] static std::optional<DaemonClient> find(const std::string& session_dir);

    /// Runs oprofiled, paused. Nothing if that failed, in which case oprofiled has printed why.
    [[nodiscard]] static std::optional<DaemonClient> launch(const Settings& settings);

    [[nodiscard]] int pid() const { return pid_; }
    [[nodiscard]] const std::string& session_dir() const { return directory_.path(); }

    /// False if it did not reply in time. Then only shut_down() works, and other requests throw.
    [[nodiscard]] bool responds() const { return status_.has_value(); }
    [[nodiscard]] bool is_sampling() const { return status().starts_with("running"); }
    /// Lines for --status.
    [[nodiscard]] std::string details() const { return status().substr(status().find('\n') + 1); }
    [[nodiscard]] Settings settings() const;

    /// Returns the daemon's reply.
    std::string send(const ControlRequest& request) const;

    /// Returns once the daemon has exited. Kills it if it does not by itself.
    void shut_down() const;

private:
    DaemonClient(Directory directory, int pid, std::optional<std::string> status);
    const std::string& status() const;

    Directory directory_;
    int pid_;
    std::optional<std::string> status_;
};

}  // namespace op
