// Generates help, usage, the man page and bash completion from a command's option table. The build runs each
// command to get the last two.
#pragma once

#include "libop/cli/command_line.h"

namespace op {

[[nodiscard]] std::string help_text(const Command& command);

/// The options without their explanations.
[[nodiscard]] std::string usage_text(const Command& command);

/// In roff. `all_commands` are listed under SEE ALSO.
[[nodiscard]] std::string man_page(const Command& command, const std::vector<std::string>& all_commands);

/// A script for bash, which does not need the bash-completion package.
[[nodiscard]] std::string bash_completion(const Command& command);

}  // namespace op
