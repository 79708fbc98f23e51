#include "libop/base/command_line.h"

#include "libop/base/text.h"

#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>

namespace op {
namespace {

constexpr int first_long_code = 256;
constexpr int operand_code = 1;

int value_rule(const Option& option) {
    if (option.value_name.empty()) {
        return no_argument;
    }
    return option.value_name.starts_with('[') ? optional_argument : required_argument;
}

std::string see_help() {
    return fmt::format("'{} --help' lists the options.", tool_name());
}

/// "--name=value" without its value.
std::string_view option_as_typed(std::string_view word) {
    return word.substr(0, word.find('='));
}

Error unknown_option(std::string_view typed, const std::vector<Option>& options) {
    std::vector<std::string> names;
    names.reserve(options.size());
    for (const Option& option : options) {
        names.push_back("--" + option.name);
    }
    const auto nearest = typed.starts_with("--") ? nearest_word(typed, names) : std::nullopt;
    return Error(fmt::format("unknown option {}", typed),
                 nearest ? fmt::format("Did you mean {}? {}", *nearest, see_help()) : see_help());
}

/// The option table in the two forms that getopt_long takes.
struct GetoptTables {
    std::string letters;
    std::vector<option> names;

    GetoptTables(const std::vector<Option>& options, bool stop_at_operand)
        : letters(stop_at_operand ? "+:" : "-:") {
        for (const Option& entry : options) {
            const int rule = value_rule(entry);
            names.push_back(
                {entry.name.c_str(), rule, nullptr, first_long_code + static_cast<int>(names.size())});
            // getopt returns '?' for an unknown letter too. Left out, ours comes back in optopt like those.
            if (entry.letter != 0 && entry.letter != '?') {
                letters += entry.letter;
                letters.append(static_cast<std::size_t>(rule), ':');
            }
        }
        names.push_back({});
    }
};

/// The option that getopt_long's `code` stands for. `word` is the argument that it was reading.
const Option& identify(int code, std::string_view word, const std::vector<Option>& options) {
    const auto letter = static_cast<char>(code == '?' || code == ':' ? optopt : code);
    const std::string typed =
        word.starts_with("--") ? std::string(option_as_typed(word)) : std::string{'-', letter};
    // Matching what was typed, and not getopt's choice, is what refuses an abbreviation.
    const auto found = std::ranges::find_if(options, [&](const Option& option) {
        return typed == "--" + option.name || typed == std::string{'-', option.letter};
    });
    if (found == options.end()) {
        throw unknown_option(typed, options);
    }
    if (code == ':') {
        throw Error(fmt::format("the option {} needs a value", typed), see_help());
    }
    if (code == '?' && typed != "-?") {
        throw Error(fmt::format("the option {} takes no value", typed), see_help());
    }
    return *found;
}

std::string option_heading(const Option& option) {
    std::string heading = option.letter != 0 ? fmt::format("-{}, --", option.letter) : "    --";
    heading += option.name;
    if (value_rule(option) == optional_argument) {
        heading += "[=" + option.value_name.substr(1);
    } else if (value_rule(option) == required_argument) {
        heading += "=" + option.value_name;
    }
    return heading;
}

}  // namespace

std::string help_text(const Command& command) {
    std::string text =
        fmt::format("Usage: {} {}\n{}\n\nOptions:\n", tool_name(), command.synopsis, command.summary);
    for (const Option& option : command.options) {
        if (!option.help.empty()) {
            text += fmt::format("  {:<30} {}\n", option_heading(option), option.help);
        }
    }
    text +=
        fmt::format("  {:<30} show this help\n  {:<30} show the version\n", "-?, --help", "-v, --version");
    text += command.examples.empty() ? "" : "\nExamples:\n";
    for (const std::string& example : command.examples) {
        text += fmt::format("  {}\n", example);
    }
    return text;
}

std::optional<Arguments> parse_command_line(const Command& command, const Arguments& arguments) {
    std::string answer;
    const auto help = [&](const std::string&) { answer = help_text(command); };
    const auto version = [&](const std::string&) {
        answer = fmt::format("{}: opkin {}\n", tool_name(), OPKIN_VERSION);
    };
    std::vector<Option> options = command.options;
    options.push_back({"help", '?', "", "", help});
    options.push_back({"usage", command.dash_h_is_help ? 'h' : '\0', "", "", help});
    options.push_back({"version", 'v', "", "", version});
    const GetoptTables tables(options, command.options_end_at_operand);

    Arguments words = arguments;
    words.insert(words.begin(), tool_name());
    std::vector<char*> argv;
    for (std::string& word : words) {
        argv.push_back(word.data());
    }
    argv.push_back(nullptr);

    Arguments operands;
    optind = 0;  // Makes glibc start afresh.
    while (answer.empty()) {
        const auto position = static_cast<std::size_t>(std::max(optind, 1));
        const int code = getopt_long(static_cast<int>(words.size()), argv.data(), tables.letters.c_str(),
                                     tables.names.data(), nullptr);
        if (code == -1) {
            operands.insert(operands.end(), words.begin() + optind, words.end());
            return operands;
        }
        std::string_view value = optarg != nullptr ? optarg : "";
        if (code == operand_code) {
            operands.emplace_back(value);
            continue;
        }
        const bool attached = static_cast<std::size_t>(optind) == position + 1;
        if (code < first_long_code && attached && value.starts_with('=')) {  // As in -e=cycles.
            value.remove_prefix(1);
        }
        identify(code, words[position], options).apply(std::string(value));
    }
    fmt::print("{}", answer);
    return std::nullopt;
}

std::function<void(const std::string&)> set_flag(bool& flag) {
    return [&flag](const std::string&) { flag = true; };
}

std::function<void(const std::string&)> set_text(std::string& text) {
    return [&text](const std::string& value) { text = value; };
}

std::uint64_t number_argument(std::string_view option, std::string_view value, std::uint64_t least,
                              std::uint64_t most) {
    const std::optional<std::uint64_t> number = parse_number(trim(value));
    if (!number || *number < least || *number > most) {
        throw Error(fmt::format("'{}' is not a valid value for {}", value, option),
                    fmt::format("Give a whole number from {} to {}.", least, most));
    }
    return *number;
}

std::size_t choice_argument(std::string_view option, std::string_view value,
                            const std::vector<std::string>& choices) {
    const auto found = std::ranges::find(choices, to_lower(trim(value)));
    if (found == choices.end()) {
        throw Error(fmt::format("'{}' is not a valid value for {}", value, option),
                    fmt::format("Choose from: {}.", join(choices, ", ")));
    }
    return static_cast<std::size_t>(found - choices.begin());
}

}  // namespace op
