// The syntax of daemonrc. OProfile ran it as a shell script and people edit it, but here nothing is expanded.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace op {

/// Calls `apply` for each KEY=value line, with the key in capitals. Throws for a bad line, or for one at
/// which `apply` throws, naming it by number in `file_name`.
void read_assignments(std::string_view bytes, const std::string& file_name,
                      const std::function<void(const std::string& key, const std::string& value)>& apply);

/// Updates `bytes`, a valid file, to have the assignments in `wanted`. Its comments and order stay, as do
/// the lines whose value does not change.
[[nodiscard]] std::string update_assignments(std::string_view bytes, std::string_view wanted);

/// Throws for a value that a line cannot hold.
[[nodiscard]] std::string format_assignment(std::string_view key, const std::string& value);

}  // namespace op
