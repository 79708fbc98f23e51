// How opcontrol talks to oprofiled: one request and one reply over SESSION-DIR/control.
#pragma once

#include "libop/base/clock.h"
#include "libop/base/directory.h"

#include <functional>

namespace op {

struct ControlRequest {
    std::string verb;
    std::string argument;
};

class ControlServer {
public:
    /// The caller holds the folder's lock.
    explicit ControlServer(const Directory& folder);
    ~ControlServer();
    ControlServer(const ControlServer&) = delete;
    ControlServer& operator=(const ControlServer&) = delete;

    [[nodiscard]] int fd() const { return socket_.get(); }

    /// Answers one waiting client with what `handle` returns, or with the Error that it throws.
    void serve(const std::function<std::string(const ControlRequest&)>& handle) const;

private:
    const Directory* folder_;
    UniqueFd socket_;
    UniqueFd file_;
};

/// Nothing if no daemon listens there. An Error in the daemon is thrown here, and one with EAGAIN if it is
/// too slow.
std::optional<std::string> ask_daemon(const Directory& folder, const ControlRequest& request,
                                      Nanoseconds patience);

}  // namespace op
