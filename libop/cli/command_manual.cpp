#include "libop/cli/command_manual.h"

#include "libop/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

namespace op {
namespace {

std::vector<Option> shown_options(const Command& command) {
    std::vector<Option> options = options_of(command);
    std::erase_if(options, [](const Option& option) { return option.help.empty(); });
    return options;
}

/// What follows an option's name: "=DIR", "[=LIST]" or nothing.
std::string value_part(const Option& option) {
    if (option.needs_value()) {
        return "=" + option.value_name;
    }
    return option.value_name.empty() ? "" : "[=" + option.value_name.substr(1);
}

std::string usage_lines(const Command& command) {
    return fmt::format("Usage: {} {}\n", tool_name(), command.synopsis);
}

/// Escapes text so that roff prints it literally, and the result can be pasted into a shell.
std::string roff(std::string_view text) {
    static const std::map<char, std::string> escapes{
        {'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'~', "\\(ti"}};
    std::string escaped;
    for (const char letter : text) {
        if (letter == '.' && (escaped.empty() || escaped.ends_with('\n'))) {  // It would start a request.
            escaped += "\\&";
        }
        escaped += escapes.contains(letter) ? escapes.at(letter) : std::string(1, letter);
    }
    return escaped;
}

std::string roff_paragraphs(std::string_view text) {
    std::string paragraphs;
    for (const std::string_view line : split(text, '\n')) {
        paragraphs += trim(line).empty() ? ".PP\n" : roff(trim(line)) + "\n";
    }
    return paragraphs;
}

/// The summary's first sentence, as `whatis` shows it.
std::string purpose(const Command& command) {
    std::string text = command.summary + " ";
    std::ranges::replace(text, '\n', ' ');
    text = trim(text.substr(0, text.find(". ")));
    return text.empty() ? text : to_lower(text.substr(0, 1)) + text.substr(1);
}

std::string roff_synopsis(const Command& command) {
    std::vector<std::string> forms;
    for (std::string_view form : split(command.synopsis, '\n')) {
        form = trim(form);
        form.remove_prefix(form.starts_with(tool_name()) ? tool_name().size() : 0);
        forms.push_back(fmt::format(".B {}\n{}\n", tool_name(), roff(trim(form))));
    }
    return join(forms, ".br\n");
}

/// A pattern for `case` that matches the option by either name.
std::string bash_pattern(const Option& option) {
    return option.letter != 0 ? fmt::format("'-{}' | --{}", option.letter, option.name) : "--" + option.name;
}

/// The shell command that offers the option's values. Empty if they cannot be known.
std::string bash_values(const Option& option) {
    if (!option.choices.empty()) {
        return fmt::format("offers='{}'", join(option.choices, " "));
    }
    if (option.value_name.starts_with("SPEC")) {
        return R"(offers=$(ophelp 2>/dev/null | sed -n 's/^\([[:alnum:]_.-]*\): (counter.*/\1/p'))";
    }
    if (option.value_name.starts_with("DIR")) {
        return "compopt -o dirnames";
    }
    return option.value_name.starts_with("FILE") || option.value_name.starts_with("PATH")
               ? "compopt -o default"
               : "";
}

constexpr std::string_view completion_script =
    R"bash(# Completion of {name} for bash, made by opkin's build from the command's table of options.
_opkin_{name}() {{
    # Bash's own words are split at = and :, so they are taken from the line.
    local line=${{COMP_LINE:0:COMP_POINT}} words option='' offers='' i
    read -ra words <<<"$line"
    [[ $line != *[[:space:]] ]] || words+=('')
    local word=${{words[-1]}} last=$((${{#words[@]}} - 1))
    COMPREPLY=()
    for ((i = 1; i < last; i++)); do
        case ${{words[i]}} in
        {need_values}) ((++i < last)) || option=${{words[i - 1]}} ;;
        -*) ;;
        *) {after_operand} ;;
        esac
    done
    if [[ -z $option && $word == -*=* ]]; then
        option=${{word%%=*}} word=${{word#*=}}
    fi
    if [[ $option ]]; then
        word=${{word##*,}}
        case $option in
{values}        esac
    elif [[ $word == -* ]]; then
        offers='{options}'
    else
        {operand}
    fi
    [[ $offers ]] || return 0
    mapfile -t COMPREPLY < <(compgen -P "${{2%"$word"}}" -W "$offers" -- "$word")
    [[ ${{COMPREPLY[0]-}} != *= ]] || compopt -o nospace
}}
complete -F _opkin_{name} {name}
)bash";

}  // namespace

std::string help_text(const Command& command) {
    std::string text = fmt::format("{}{}\n\nOptions:\n", usage_lines(command), command.summary);
    for (const Option& option : shown_options(command)) {
        const std::string letter = option.letter != 0 ? fmt::format("-{},", option.letter) : "";
        text +=
            fmt::format("  {:<4}{:<26} {}\n", letter, "--" + option.name + value_part(option), option.help);
    }
    text += command.examples.empty() ? "" : "\nExamples:\n";
    for (const std::string& example : command.examples) {
        text += fmt::format("  {}\n", example);
    }
    return text;
}

std::string usage_text(const Command& command) {
    constexpr std::size_t width = 80;
    std::string text = usage_lines(command);
    std::string line = " ";
    for (const Option& option : shown_options(command)) {
        const std::string letter = option.letter != 0 ? fmt::format("-{}|", option.letter) : "";
        const std::string item = fmt::format(" [{}--{}{}]", letter, option.name, value_part(option));
        if (line.size() + item.size() > width) {
            text += std::exchange(line, " ") + "\n";
        }
        line += item;
    }
    return text + line + "\n";
}

std::string man_page(const Command& command, const std::vector<std::string>& all_commands) {
    std::string title = tool_name();
    std::ranges::transform(title, title.begin(), [](unsigned char letter) { return std::toupper(letter); });
    std::string page =
        fmt::format(".TH {} 1 \"\" \"opkin {}\" \"User Commands\"\n.nh\n.ad l\n", title, OPKIN_VERSION);
    page += fmt::format(".SH NAME\n{} \\- {}\n.SH SYNOPSIS\n{}.SH DESCRIPTION\n{}.SH OPTIONS\n", tool_name(),
                        roff(purpose(command)), roff_synopsis(command), roff_paragraphs(command.summary));
    for (const Option& option : shown_options(command)) {
        const std::string letter = option.letter != 0 ? fmt::format("\\fB\\-{}\\fR, ", option.letter) : "";
        page += fmt::format(".TP\n{}\\fB{}\\fI{}\\fR\n{}", letter, roff("--" + option.name),
                            roff(value_part(option)), roff_paragraphs(option.help));
    }
    for (const ManualSection& section : command.manual) {
        page += fmt::format(".SH {}\n{}", section.title, roff_paragraphs(section.text));
    }
    page += command.examples.empty() ? "" : ".SH EXAMPLES\n";
    for (const std::string& example : command.examples) {
        page += fmt::format(".HP 4\n{}\n", roff(example));
    }
    std::vector<std::string> references;
    for (const std::string& name : all_commands) {
        if (name != tool_name()) {
            references.push_back(fmt::format("\\fB{}\\fR(1)", name));
        }
    }
    return page + fmt::format(".SH SEE ALSO\n{}\n", join(references, ",\n"));
}

std::string bash_completion(const Command& command) {
    std::vector<std::string> names;
    std::vector<std::string> need_values;
    std::string values;
    for (const Option& option : shown_options(command)) {
        names.push_back("--" + option.name + (option.needs_value() ? "=" : ""));
        if (option.needs_value()) {
            need_values.push_back(bash_pattern(option));
        }
        if (const std::string action = bash_values(option); !action.empty()) {
            values += fmt::format("        {}) {} ;;\n", bash_pattern(option), action);
        }
    }
    std::string operand = command.takes_operands ? "compopt -o default" : ":";
    if (command.options_end_at_operand) {
        operand = R"(compopt -o filenames; mapfile -t COMPREPLY < <(compgen -c -- "$word"))";
    }
    return fmt::format(
        completion_script, fmt::arg("name", tool_name()), fmt::arg("options", join(names, " ")),
        fmt::arg("need_values", need_values.empty() ? "''" : join(need_values, " | ")),
        fmt::arg("after_operand", command.options_end_at_operand ? "compopt -o default; return" : ":"),
        fmt::arg("values", values), fmt::arg("operand", operand));
}

}  // namespace op
