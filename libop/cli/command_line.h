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
    /// Values for shell completion. If empty, `value_name` chooses them: FILE, PATH, DIR, or SPEC for events.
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
    /// For a command that runs another: option parsing stops at the first operand.
    bool options_end_at_operand = false;
    /// If false, an option with an optional value may take it from the next word.
    bool takes_operands = true;
    bool bundles_short_options = true;
    std::vector<ManualSection> manual;  ///< Extra sections for the man page.
};

/// The command's options plus --help, --usage and --version, which get -?, -h, -u and -v unless the command
/// uses those letters.
[[nodiscard]] std::vector<Option> options_of(const Command& command);

/// Applies the options in order and returns the operands, or nothing if help or the version was printed.
/// Long options cannot be abbreviated, so that adding one never breaks a script.
[[nodiscard]] std::optional<Arguments> parse_command_line(const Command& command, const Arguments& arguments);

/// `apply` functions for the two commonest cases.
[[nodiscard]] std::function<void(const std::string&)> set_flag(bool& flag);
[[nodiscard]] std::function<void(const std::string&)> set_text(std::string& text);

[[nodiscard]] Error invalid_value(std::string_view option, std::string_view value, const std::string& cure);

/// Parses `value` as a number. Throws, stating the range, if it is not within it.
[[nodiscard]] std::uint64_t number_argument(std::string_view option, std::string_view value,
                                            std::uint64_t min, std::uint64_t max);

/// The index of `value` in `choices`, in any letter case. Throws, listing them, if it is not there.
[[nodiscard]] std::size_t choice_argument(std::string_view option, std::string_view value,
                                          const std::vector<std::string>& choices);

}  // namespace op
