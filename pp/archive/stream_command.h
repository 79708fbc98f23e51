// opimport's other job: making a session of what operf --stream wrote.
#pragma once

#include <string>

namespace op {

/// Whether `source` is "-", a pipe, or a file that begins as opkin's do.
[[nodiscard]] bool is_stream(const std::string& source);

/// Into the new `session` of that session directory.
void convert_stream(const std::string& source, const std::string& session_dir, const std::string& session);

}  // namespace op
