// One request to debuginfod servers, made by libdebuginfod in a child process.
//
// The library takes its settings from the environment, which threads cannot change safely, and some versions
// cannot be stopped while they connect. It also brings in curl and TLS, which would slow the start of every
// command, so only the child loads it, and opkin runs without it.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace op {

struct DebuginfodReply {
    std::string path;  ///< In the library's cache.
    int error = 0;     ///< ENOENT if no server has the file, ETIME on silence, ELIBACC without the library.
};

/// `urls` is as in DEBUGINFOD_URLS. It gives up when no byte has come for `timeout`.
[[nodiscard]] DebuginfodReply request_debug_file(const std::string& urls, std::string_view build_id,
                                                 std::chrono::seconds timeout);

}  // namespace op
