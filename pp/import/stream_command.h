// The part of opimport that makes a session from the output of operf --stream.
#pragma once

#include "libop/files/directory.h"
#include "libop/stream/stream_input.h"

namespace op {

/// Whether `source` is "-", a pipe, or a file that starts with opkin's file header.
[[nodiscard]] bool is_stream(const std::string& source);

[[nodiscard]] StreamInput open_stream(const std::string& source);

/// Writes a new session named `session` in the session directory `dir`.
void convert_stream(StreamInput& input, const Directory& dir, const std::string& session);

}  // namespace op
