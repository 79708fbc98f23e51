// A query as a command runs it: once, with its diagnostics on standard error.
#pragma once

#include "pp/command/query_options.h"

namespace op {

/// Finds and opens the sessions, queries them, and prints the notices. If there are no samples, it prints the
/// warnings too, and throws.
[[nodiscard]] Profile run_query(const QueryOptions& query);

/// Prints the profile's warnings, and how many samples its filters left. `prefix` goes before each.
void print_warnings(const Profile& profile, std::string_view prefix = {});

}  // namespace op
