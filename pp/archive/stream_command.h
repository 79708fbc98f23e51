// The part of opimport that makes a session from the output of operf --stream.
#pragma once

#include <string>

namespace op {

/// Whether `source` is "-", a pipe, or a file that starts with opkin's file header.
[[nodiscard]] bool is_stream(const std::string& source);

/// Writes a new session named `session` in `session_dir`.
void convert_stream(const std::string& source, const std::string& session_dir, const std::string& session);

}  // namespace op
