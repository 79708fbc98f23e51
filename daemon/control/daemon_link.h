// opcontrol's hold on a daemon.
#pragma once

#include "daemon/output/control_socket.h"
#include "daemon/settings/settings.h"
#include "libop/base/error.h"

namespace op {

/// The path of another of our commands, so that any prefix works and PATH does not matter.
[[nodiscard]] std::string program_beside(const std::string& name);

/// The daemon was there a moment ago. Another opcontrol has shut it down, or it was killed.
struct DaemonGone : Error {
    explicit DaemonGone(const std::string& session_dir);
};

class DaemonLink {
public:
    /// Nothing if no daemon records into that folder. Waits for one that is starting or ending.
    [[nodiscard]] static std::optional<DaemonLink> find(const std::string& session_dir);

    /// Runs oprofiled, paused. Nothing if that failed, in which case it has said why.
    [[nodiscard]] static std::optional<DaemonLink> launch(const Settings& settings);

    [[nodiscard]] int pid() const { return pid_; }
    [[nodiscard]] const std::string& session_dir() const { return folder_.path(); }

    /// False if it did not answer in time. Then all but shut_down() throw.
    [[nodiscard]] bool answers() const { return status_.has_value(); }
    [[nodiscard]] bool is_sampling() const { return status().starts_with("running"); }
    /// Lines for --status.
    [[nodiscard]] std::string details() const { return status().substr(status().find('\n') + 1); }
    [[nodiscard]] Settings settings() const;

    /// Returns its reply.
    std::string tell(const ControlRequest& request) const;

    /// Returns when its process has ended.
    void shut_down() const;

private:
    DaemonLink(Directory folder, int pid, std::optional<std::string> status);
    const std::string& status() const;

    Directory folder_;
    int pid_;
    std::optional<std::string> status_;
};

}  // namespace op
