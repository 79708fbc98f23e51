// The main() that all commands share, and the one place where errors and notices are printed.
#pragma once

#include "libop/base/error.h"

#include <string>
#include <string_view>
#include <vector>

namespace op {

using Arguments = std::vector<std::string>;  ///< Without the program's name.

/// Runs `body` and returns its exit status, or prints what it threw and returns 1.
int run_tool(std::string_view name, int argc, char** argv, int (*body)(const Arguments&));

[[nodiscard]] const std::string& tool_name();

/// The path of a command installed beside this one, whatever the prefix and PATH.
[[nodiscard]] std::string sibling_program(const std::string& name);

/// "TOOL: MESSAGE" on standard error, with later lines indented and control bytes escaped.
void notice(std::string_view message);
/// A notice that starts with "warning: ", and is kept to one line.
void print_warning(std::string_view message);
void report_error(const std::exception& exception);

}  // namespace op
