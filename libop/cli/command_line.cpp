#include "libop/cli/command_line.h"

#include "libop/base/text.h"
#include "libop/cli/command_manual.h"

#include <fmt/format.h>
#include <getopt.h>

#include <algorithm>

namespace op {
namespace {

constexpr int first_long_code = 256;
constexpr int operand_code = 1;

int has_arg_of(const Option& option) {
    if (option.value_name.empty()) {
        return no_argument;
    }
    return option.needs_value() ? required_argument : optional_argument;
}

std::string see_help() {
    return fmt::format("'{} --help' lists the options.", tool_name());
}

/// "--name=value" without its value.
std::string_view option_as_typed(std::string_view word) {
    return word.substr(0, word.find('='));
}

/// `word` is the whole argument that contains `typed`. It may be a long option with a dash missing.
Error unknown_option(std::string_view typed, std::string_view word, const std::vector<Option>& options) {
    std::vector<std::string> names;
    for (const Option& option : options) {
        if (!option.help.empty()) {
            names.push_back(option.name);
        }
    }
    const std::string_view name =
        option_as_typed(word.substr(std::min(word.find_first_not_of('-'), word.size())));
    const auto nearest = word.starts_with("--") || name.size() > 3 ? nearest_word(name, names) : std::nullopt;
    return Error(fmt::format("unknown option {}", typed),
                 nearest ? fmt::format("Did you mean --{}? {}", *nearest, see_help()) : see_help());
}

/// The option table in the two forms that getopt_long takes.
struct GetoptTables {
    std::string letters;
    std::vector<option> names;

    GetoptTables(const std::vector<Option>& options, bool stop_at_operand)
        : letters(stop_at_operand ? "+:" : "-:") {
        for (const Option& entry : options) {
            const int rule = has_arg_of(entry);
            names.push_back(
                {entry.name.c_str(), rule, nullptr, first_long_code + static_cast<int>(names.size())});
            // Leave -? out, as getopt returns '?' for unknown letters. identify() finds it in optopt.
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
    // Match the typed text and not getopt's result, so that abbreviations are refused.
    const auto found = std::ranges::find_if(options, [&](const Option& option) {
        return typed == "--" + option.name || typed == std::string{'-', option.letter};
    });
    if (found == options.end()) {
        throw unknown_option(typed, word, options);
    }
    if (code == ':') {
        throw Error(fmt::format("the option {} needs a value", typed), see_help());
    }
    if (code == '?' && typed != "-?") {
        throw Error(fmt::format("the option {} takes no value", typed), see_help());
    }
    return *found;
}

/// Shells do not expand the ~ in --option=~/path. We would create a directory named ~, and `rm -r ~` would
/// then be a disaster.
void check_tilde(const Option& option, std::string_view value) {
    if (value == "~" || value.starts_with("~/")) {
        throw Error(fmt::format("the shell has not expanded the ~ in --{}={}", option.name, value),
                    "Write $HOME in its place, or ./~ for a folder of that name.");
    }
}

/// The command's options, plus --help and its like, which put their output in `output`.
std::vector<Option> with_builtin_options(const Command& command, std::string& output) {
    std::vector<Option> options = options_of(command);
    for (Option& option : std::span(options).subspan(command.options.size())) {
        option.apply = [&command, &output, name = option.name](const std::string&) {
            if (name == "version") {
                output = fmt::format("{}: opkin {}\n", tool_name(), OPKIN_VERSION);
            } else {
                output = name == "help" ? help_text(command) : usage_text(command);
            }
        };
    }
    options.push_back({"print-man-page", 0, "COMMANDS", "", [&](const std::string& commands) {
                           const std::vector<std::string_view> names = split(commands, ' ');
                           output = man_page(command, {names.begin(), names.end()});
                       }});
    options.push_back(
        {"print-completion", 0, "", "", [&](const std::string&) { output = bash_completion(command); }});
    return options;
}

}  // namespace

std::vector<Option> options_of(const Command& command) {
    const auto if_free = [&](char letter) {
        return std::ranges::count(command.options, letter, &Option::letter) == 0 ? letter : '\0';
    };
    std::vector<Option> options = command.options;
    options.push_back({"help", '?', "", "show the options, and examples"});
    options.push_back({"help", if_free('h')});
    options.push_back({"usage", if_free('u'), "", "show the options in brief"});
    options.push_back({"version", if_free('v'), "", "show the version"});
    return options;
}

std::optional<Arguments> parse_command_line(const Command& command, const Arguments& arguments) {
    std::string output;
    const std::vector<Option> options = with_builtin_options(command, output);
    const GetoptTables tables(options, command.options_end_at_operand);

    Arguments words = arguments;
    words.insert(words.begin(), tool_name());
    std::vector<char*> argv;
    for (std::string& word : words) {
        argv.push_back(word.data());
    }
    argv.push_back(nullptr);

    Arguments operands;
    optind = 0;  // Resets glibc's getopt.
    while (output.empty()) {
        const auto position = static_cast<std::size_t>(std::max(optind, 1));
        const int code = getopt_long(static_cast<int>(words.size()), argv.data(), tables.letters.c_str(),
                                     tables.names.data(), nullptr);
        if (code == -1) {
            operands.insert(operands.end(), words.begin() + optind, words.end());
            break;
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
        const std::string_view typed = option_as_typed(words[position]);
        if (!command.bundles_short_options && !typed.starts_with("--") && typed.size() > 2) {
            throw unknown_option(typed, typed, options);
        }
        const Option& option = identify(code, words[position], options);
        if (const char* next = argv[static_cast<std::size_t>(optind)];
            !command.takes_operands && has_arg_of(option) == optional_argument && optarg == nullptr &&
            next != nullptr && *next != '-') {
            value = next;
            ++optind;
        }
        check_tilde(option, value);
        option.apply(std::string(value));
    }
    if (!output.empty()) {
        fmt::print("{}", output);
        return std::nullopt;
    }
    if (!command.takes_operands && !operands.empty()) {
        const std::string& word = operands.front();
        throw Error(fmt::format("unexpected argument '{}'", word),
                    unknown_option(word, word, options).cure());
    }
    return operands;
}

std::function<void(const std::string&)> set_flag(bool& flag) {
    return [&flag](const std::string&) { flag = true; };
}

std::function<void(const std::string&)> set_text(std::string& text) {
    return [&text](const std::string& value) { text = value; };
}

Error invalid_value(std::string_view option, std::string_view value, const std::string& cure) {
    return Error(fmt::format("'{}' is not a valid value for {}", value, option), cure);
}

std::uint64_t number_argument(std::string_view option, std::string_view value, std::uint64_t min,
                              std::uint64_t max) {
    const std::optional<std::uint64_t> number = parse_number(trim(value));
    if (!number || *number < min || *number > max) {
        throw invalid_value(option, value, fmt::format("Give a whole number from {} to {}.", min, max));
    }
    return *number;
}

std::size_t choice_argument(std::string_view option, std::string_view value,
                            const std::vector<std::string>& choices) {
    const auto found = std::ranges::find(choices, to_lower(trim(value)));
    if (found == choices.end()) {
        const std::optional<std::string> nearest = nearest_word(trim(value), choices);
        throw invalid_value(option, value,
                            fmt::format("Choose from: {}.{}", join(choices, ", "),
                                        nearest ? " Did you mean " + *nearest + "?" : ""));
    }
    return static_cast<std::size_t>(found - choices.begin());
}

}  // namespace op
