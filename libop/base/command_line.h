// A command's options as one table, which drives both getopt_long and --help.
#pragma once

#include "libop/base/tool.h"

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace op {

struct Option {
    std::string name;        ///< Without the dashes.
    char letter = 0;         ///< 0 for none.
    std::string value_name;  ///< Empty for a flag. In brackets, as "[LIST]", if the value may be left out.
    std::string help;        ///< Empty to leave it out of --help.
    std::function<void(const std::string& value)> apply;
};

/// `--help`, `-?`, `--usage`, `--version` and `-v` are added to every command.
struct Command {
    std::string synopsis;  ///< What follows the command's name.
    std::string summary;
    std::vector<Option> options;
    std::vector<std::string> examples;
    /// For a command that runs another: the first operand and all after it are left alone.
    bool options_end_at_operand = false;
    bool dash_h_is_help = true;
};

/// Applies the options in order and returns the operands, or nothing if help or the version was printed.
/// Long options cannot be abbreviated, so that adding one never breaks a script.
[[nodiscard]] std::optional<Arguments> parse_command_line(const Command& command, const Arguments& arguments);

[[nodiscard]] std::string help_text(const Command& command);

/// `apply` functions for the two commonest cases.
[[nodiscard]] std::function<void(const std::string&)> set_flag(bool& flag);
[[nodiscard]] std::function<void(const std::string&)> set_text(std::string& text);

/// The value of `option` as a number in a range, or an error that gives the range.
[[nodiscard]] std::uint64_t number_argument(std::string_view option, std::string_view value,
                                            std::uint64_t least, std::uint64_t most);

/// The position of `value` among `choices`, in any letter case, or an error that lists them.
[[nodiscard]] std::size_t choice_argument(std::string_view option, std::string_view value,
                                          const std::vector<std::string>& choices);

}  // namespace op
