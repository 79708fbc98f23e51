// Turns a stream into a session, as it arrives.
//
// The stream is untrusted. It names no file: names are made here, from hashes that have been checked and
// from labels that have been reduced to plain letters.
#pragma once

#include "libop/files/directory.h"
#include "libop/format/recording.h"

namespace op {

struct ImportedStream {
    std::uint64_t samples = 0;
    std::uint64_t images = 0;
    std::vector<Warning> warnings;  ///< Of the stream itself. Reports give them too.
};

/// Reads `fd`, called `name`, to its end, and writes `session` in the session directory `folder`. That is
/// created at the stream's first recording. Throws if there is none, if the session exists, or if a write
/// fails.
[[nodiscard]] ImportedStream import_stream(int fd, const std::string& name, const Directory& folder,
                                           const std::string& session);

}  // namespace op
