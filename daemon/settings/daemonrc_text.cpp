#include "daemon/settings/daemonrc_text.h"

#include "libop/base/encoding.h"
#include "libop/base/error.h"
#include "libop/base/shell_word.h"
#include "libop/base/text.h"

#include <fmt/format.h>

#include <array>
#include <map>
#include <optional>
#include <set>

namespace op {
namespace {

constexpr std::string_view zero_width_no_break_space = "\ufeff";  // Found where two files were joined.
constexpr std::string_view no_break_space = "\u00a0";

/// Each opening quote and its closing one. Word processors make the last two.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> quotes{
    {{"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}}};

/// The length of the blank that `text` starts with, or 0.
std::size_t blank_length(std::string_view text) {
    for (const std::string_view blank :
         {std::string_view(" "), std::string_view("\t"), std::string_view("\f"), std::string_view("\x1a"),
          no_break_space, zero_width_no_break_space}) {
        if (text.starts_with(blank)) {
            return blank.size();
        }
    }
    return 0;
}

void skip_blanks(std::string_view& text) {
    while (const std::size_t length = blank_length(text)) {
        text.remove_prefix(length);
    }
}

std::string take_key(std::string_view& line) {
    std::string key;
    for (; !line.empty() &&
           (std::isalnum(static_cast<unsigned char>(line.front())) != 0 || line.front() == '_');
         line.remove_prefix(1)) {
        key += static_cast<char>(std::toupper(static_cast<unsigned char>(line.front())));
    }
    skip_blanks(line);
    return key;
}

/// Removes and returns the next piece of a value: what is in quotes, an escaped letter, or a plain one.
std::string_view take_piece(std::string_view& text) {
    for (const auto& [open, close] : quotes) {
        if (text.starts_with(open)) {
            const std::size_t end = text.find(close, open.size());
            if (end == std::string_view::npos) {
                throw Error("a quote is not closed");
            }
            const std::string_view piece = text.substr(open.size(), end - open.size());
            text.remove_prefix(end + close.size());
            return piece;
        }
    }
    if (text.size() > 1 && text.front() == '\\' &&
        std::string_view(" #'\"\\;").find(text[1]) != std::string_view::npos) {
        text.remove_prefix(1);
    }
    const std::string_view piece = text.substr(0, 1);
    text.remove_prefix(1);
    return piece;
}

/// Without quotes and the blanks around it. Leaves a closing semicolon and a comment in `text`.
std::string take_value(std::string_view& text) {
    std::string value;
    while (true) {
        const std::string_view before = text;
        skip_blanks(text);
        const std::string_view blanks = before.substr(0, before.size() - text.size());
        std::string_view rest = text.substr(text.starts_with(';') ? 1 : 0);
        skip_blanks(rest);
        if (rest.empty() || (rest.starts_with('#') && (value.empty() || rest.size() < before.size()))) {
            text = before;
            return value;
        }
        value += value.empty() ? "" : blanks;
        value += take_piece(text);
    }
}

struct Assignment {
    std::string key;
    std::string value;
    std::string_view rest;  ///< What follows the value.
};

/// Nothing for an empty line or a comment.
std::optional<Assignment> assignment_in(std::string_view line) {
    skip_blanks(line);
    if (line.empty() || line.starts_with('#')) {
        return std::nullopt;
    }
    std::string key = take_key(line);
    key = key == "EXPORT" && !line.starts_with('=') ? take_key(line) : key;
    if (key.empty() || !line.starts_with('=')) {
        throw Error("it is not of the form KEY=value");
    }
    line.remove_prefix(1);
    std::string value = take_value(line);
    return Assignment{std::move(key), std::move(value), line};
}

}  // namespace

void read_assignments(std::string_view bytes, const std::string& file_name,
                      const std::function<void(const std::string&, const std::string&)>& apply) {
    const std::optional<std::string> text = decode_text(bytes);
    if (!text || text->find('\0') != std::string::npos) {
        throw Error(fmt::format("{} is not plain text", file_name), "Save it as UTF-8, or remove it.");
    }
    int number = 0;
    for (const std::string_view line : split_lines(*text)) {
        ++number;
        try {
            if (const std::optional<Assignment> assignment = assignment_in(line)) {
                apply(assignment->key, assignment->value);
            }
        } catch (const Error& error) {
            throw Error(fmt::format("{}, line {}: {}", file_name, number, error.what()),
                        error.cure().empty() ? "Correct that line, or remove it." : error.cure());
        }
    }
}

std::string update_assignments(std::string_view bytes, std::string_view wanted) {
    std::map<std::string, std::string> values;
    read_assignments(wanted, "",
                     [&](const std::string& key, const std::string& value) { values[key] = value; });
    const std::string text = decode_text(bytes).value_or("");
    std::string updated;
    std::set<std::string> written;
    for (const std::string_view line : split_lines(text)) {
        const std::optional<Assignment> old = assignment_in(line);
        const auto found = old ? values.find(old->key) : values.end();
        if (!old || (found != values.end() && found->second == old->value)) {
            updated += fmt::format("{}\n", line);
        } else if (found != values.end()) {
            updated += fmt::format("{}{}{}\n", trim(format_assignment(old->key, found->second)),
                                   old->rest.starts_with('#') ? " " : "", old->rest);
        }
        written.insert(old ? old->key : "");
    }
    read_assignments(wanted, "", [&](const std::string& key, const std::string& value) {
        updated += written.contains(key) ? "" : format_assignment(key, value);
    });
    return updated;
}

std::string format_assignment(std::string_view key, const std::string& value) {
    if (value.find_first_of("\r\n") != std::string::npos) {
        throw Error(fmt::format("the setting '{}' has a line break in it", value),
                    "Choose a name without one.");
    }
    return fmt::format("{}={}\n", key, value.empty() ? "" : shell_word(value, Quoting::for_storing));
}

}  // namespace op
