// Finds the folders of the sessions that a report is about.
#pragma once

#include "pp/query/specification.h"

namespace op {

/// An empty `session_dir` means the default, which is announced on standard error. Throws, saying what
/// there is instead, unless each session is there to be read.
[[nodiscard]] std::vector<std::string> find_sessions(const std::string& session_dir,
                                                     const Specification& specification);

}  // namespace op
