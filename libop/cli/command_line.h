// A command's options as one table, which drives getopt_long, --help, the man page and completion.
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
    /// Words for the shell to complete. Without any it goes by `value_name`: FILE, PATH, DIR, or SPEC for
    /// events.
    std::vector<std::string> choices;

    [[nodiscard]] bool needs_value() const { return !value_name.empty() && !value_name.starts_with('['); }
};

struct ManualSection {
    std::string title;
    std::string text;  ///< An empty line starts a paragraph.
};

struct Command {
    std::string synopsis;  ///< What follows the command's name.
    std::string summary;   ///< Its first sentence is the man page's title.
    std::vector<Option> options;
    std::vector<std::string> examples;
    /// For a command that runs another: the first operand and all after it are left alone.
    bool options_end_at_operand = false;
    /// If not, an option whose value may be left out takes the next word too.
    bool takes_operands = true;
    bool letters_bundle = true;
    std::vector<ManualSection> manual;  ///< For the man page alone.
};

/// The command's options, then --help, --usage and --version, with those of -?, -h, -u and -v that are free.
[[nodiscard]] std::vector<Option> options_of(const Command& command);

/// Applies the options in order and returns the operands, or nothing if help or the version was printed.
/// Long options cannot be abbreviated, so that adding one never breaks a script.
[[nodiscard]] std::optional<Arguments> parse_command_line(const Command& command, const Arguments& arguments);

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
