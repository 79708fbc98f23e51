// Names for the functions and wakers of waits. They are not yet safe for a terminal.
#pragma once

#include "pp/profile/profile.h"

#include <string>
#include <vector>

namespace op {

/// `call`, or its nearest caller that is not a language's own wrapper, such as std::mutex::lock.
[[nodiscard]] CallId outside_wrappers(const Profile& profile, CallId call);

[[nodiscard]] const Place& place_of(const Profile& profile, CallId call);

/// Code without a name is called after its image.
[[nodiscard]] std::string name_of(const Profile& profile, CallId call);

/// From `call` outwards.
[[nodiscard]] std::vector<std::string> names_from(const Profile& profile, CallId call);

/// The nearest few of those, without the code that starts every program or thread.
[[nodiscard]] std::vector<std::string> brief_names_from(const Profile& profile, CallId call);

[[nodiscard]] TaskState state_of(const Session& session, CauseId cause);

/// Names in brackets stand for what is no task or no function.
struct WakerName {
    WakerKind kind = WakerKind::unknown;
    std::string comm;
    std::string symbol;

    /// "holder in release_lock", "a timer"
    [[nodiscard]] std::string text() const;

    friend auto operator<=>(const WakerName&, const WakerName&) = default;
};

[[nodiscard]] WakerName waker_of(const Profile& profile, CauseId cause);

}  // namespace op
