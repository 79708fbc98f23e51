// Turns a stream into a session, as it arrives.
//
// The stream is untrusted, so it cannot choose file names. They are built here from verified hashes and
// sanitized labels.
#pragma once

#include "libop/files/directory.h"
#include "libop/format/recording.h"
#include "libop/stream/stream_input.h"

namespace op {

struct ImportedStream {
    std::uint64_t samples = 0;
    std::uint64_t images = 0;
    std::vector<Warning> warnings;  ///< About the stream itself. They are also stored in the session.
};

/// Throws if the session directory `dir` has a session of that name. An empty folder is none.
void check_session_is_new(const Directory& dir, const std::string& session);

/// Reads `input` to its end, and writes the session named `session` in the session directory `dir`. Throws if
/// the stream has no recording, the session exists, or a write fails.
[[nodiscard]] ImportedStream import_stream(StreamInput& input, const Directory& dir,
                                           const std::string& session);

}  // namespace op
