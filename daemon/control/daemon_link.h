// opcontrol's hold on a daemon.
#pragma once

#include "daemon/control/settings.h"
#include "daemon/session/control_socket.h"

namespace op {

class DaemonLink {
public:
    /// Nothing if no daemon records into that folder. Waits for one that is starting or ending.
    [[nodiscard]] static std::optional<DaemonLink> find(const std::string& session_dir);

    /// Runs oprofiled, paused. Nothing if that failed, in which case it has said why.
    [[nodiscard]] static std::optional<DaemonLink> launch(const Settings& settings);

    [[nodiscard]] int pid() const { return pid_; }
    [[nodiscard]] const std::string& session_dir() const { return folder_.path(); }
    [[nodiscard]] bool is_sampling() const { return is_sampling_; }
    /// Lines for --status.
    [[nodiscard]] const std::string& details() const { return details_; }

    void tell(const ControlRequest& request) const;

    /// Returns when its process has ended.
    void shut_down() const;

private:
    DaemonLink(Directory folder, int pid, std::string_view status);

    Directory folder_;
    int pid_;
    bool is_sampling_;
    std::string details_;
};

}  // namespace op
