// One request to debuginfod servers, made by libdebuginfod in a child process.
//
// The library is configured through the environment, which is not thread-safe, and some versions cannot be
// interrupted while connecting. It also loads curl and TLS, which would slow the start of every command. So
// only the child loads it, and it is optional.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace op {

struct DebuginfodReply {
    std::string path;  ///< In the library's cache.
    int error = 0;     ///< ENOENT: not found. ETIME: timed out. ELIBACC: no libdebuginfod.
};

/// `urls` has the format of DEBUGINFOD_URLS. Gives up when no data has arrived for `timeout`.
[[nodiscard]] DebuginfodReply request_debug_file(const std::string& urls, std::string_view build_id,
                                                 std::chrono::seconds timeout);

}  // namespace op
