// Tells what a file that opimport cannot read seems to be, and what to do with it.
#pragma once

#include "libop/base/error.h"

#include <optional>

namespace op {

/// Empty if its first bytes say nothing, or it is one of OProfile's sample files.
[[nodiscard]] std::optional<Error> explain_unknown_file(const std::string& path);

}  // namespace op
