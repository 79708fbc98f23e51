// Reads a fleet as if it were a session. Its servers do the summing, anew for each query.
#pragma once

#include "pp/query/open_session.h"

namespace op::fleet {

/// Takes the credentials from the environment. Nothing is asked of the server before the first query.
[[nodiscard]] SnapshotSource open_fleet(const std::string& url);

/// The error for what a fleet cannot give.
[[nodiscard]] Error needs_local_session(std::string_view what);

}  // namespace op::fleet
