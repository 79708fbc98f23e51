// How opcontrol talks to oprofiled: one request and one reply over SESSION-DIR/control.
#pragma once

#include "libop/base/clock.h"
#include "libop/files/directory.h"

#include <deque>
#include <functional>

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

struct ControlRequest {
    std::string verb;
    std::string argument;
    bool may_control = false;  ///< Set by the server: it comes from root or the daemon's own user.
};

/// The socket is open to the group that the directory is shared with, so no client can make it wait.
class ControlServer {
public:
    /// The caller holds the directory's lock.
    explicit ControlServer(const Directory& directory);
    ~ControlServer();
    ControlServer(const ControlServer&) = delete;
    ControlServer& operator=(const ControlServer&) = delete;

    /// Readable when there is something to serve.
    [[nodiscard]] int fd() const { return waiting_.get(); }

    /// Answers one waiting client with what `handle` returns, or with the Error that it throws.
    void serve(const std::function<std::string(const ControlRequest&)>& handle);

private:
    struct Client {
        UniqueFd connection;
        bool may_control = false;
    };

    void accept_client();
    [[nodiscard]] bool watch(int fd) const;

    const Directory* directory_;
    UniqueFd socket_;
    UniqueFd file_;
    UniqueFd waiting_;
    std::deque<Client> clients_;  ///< Those that have not spoken yet, oldest first.
};

/// The pid of the daemon that listens there, if one does. Throws if it will not hear this user.
[[nodiscard]] std::optional<int> listening_daemon(const Directory& directory);

/// Nothing if no daemon listens there. An Error in the daemon is thrown here, and one with EAGAIN if it is
/// too slow.
std::optional<std::string> ask_daemon(const Directory& directory, const ControlRequest& request,
                                      Nanoseconds timeout);

}  // namespace op
