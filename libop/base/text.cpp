#include "libop/base/text.h"

#include "libop/base/encoding.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <numeric>

namespace op {
namespace {

constexpr std::string_view white_space = " \t\r\n\v\f";

bool is_control(char32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

std::string escape(std::string_view bytes, bool escape_controls) {
    const auto* plain_end = std::ranges::find_if(bytes, [](char byte) { return byte < ' ' || byte > '~'; });
    std::string text(bytes.begin(), plain_end);
    bytes.remove_prefix(text.size());
    while (!bytes.empty()) {
        const std::optional<char32_t> code = code_point(bytes);
        const bool is_safe = code && !(escape_controls && is_control(*code));
        const std::string_view piece = is_safe ? first_character(bytes) : bytes.substr(0, 1);
        text += is_safe ? std::string(piece) : "\\x" + to_hex(piece);
        bytes.remove_prefix(piece.size());
    }
    return text;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i < row.size(); ++i) {
            const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
            diagonal = row[i];
            row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> fields;
    for (std::size_t start = 0; !text.empty() && start <= text.size();) {
        const std::size_t end = std::min(text.find(separator, start), text.size());
        fields.push_back(text.substr(start, end - start));
        start = end + 1;
    }
    return fields;
}

std::vector<std::string_view> split_lines(std::string_view text) {
    std::vector<std::string_view> lines;
    while (!text.empty()) {
        lines.push_back(text.substr(0, text.find_first_of("\r\n")));
        text.remove_prefix(lines.back().size());
        text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    }
    return lines;
}

std::string_view take_word(std::string_view& text) {
    const auto is_space = [](char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); };
    const auto* start = std::ranges::find_if_not(text, is_space);
    const auto* end = std::find_if(start, text.end(), is_space);
    text = {end, text.end()};
    return {start, end};
}

std::vector<std::string> split_list(std::string_view text) {
    std::vector<std::string> items;
    std::string item;
    for (const std::string_view field : split(text, ',')) {
        item += field;
        if (item.ends_with('\\') && field.end() != text.end()) {
            item.back() = ',';
            continue;
        }
        if (!trim(item).empty()) {
            items.emplace_back(trim(item));
        }
        item.clear();
    }
    return items;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
    return fmt::format("{}", fmt::join(parts, separator));
}

std::string_view trim(std::string_view text) {
    const std::size_t start = text.find_first_not_of(white_space);
    if (start == std::string_view::npos) {
        return {};
    }
    return text.substr(start, text.find_last_not_of(white_space) + 1 - start);
}

std::string to_lower(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        if (letter >= 'A' && letter <= 'Z') {
            letter = static_cast<char>(letter - 'A' + 'a');
        }
    }
    return lower;
}

std::string to_hex(std::string_view bytes) {
    const std::span values(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    return fmt::format("{:02x}", fmt::join(values, ""));
}

std::string_view base_name(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

std::optional<std::uint64_t> parse_number(std::string_view text, int base) {
    if ((base == 0 || base == 16) && (text.starts_with("0x") || text.starts_with("0X"))) {
        text.remove_prefix(2);
        base = 16;
    } else if (base == 0) {
        base = text.starts_with('0') ? 8 : 10;
    }
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
    if (error != std::errc{} || end != text.end()) {
        return std::nullopt;
    }
    return value;
}

std::string valid_utf8(std::string_view bytes) {
    return escape(bytes, false);
}

std::string printable(std::string_view bytes) {
    return escape(bytes, true);
}

std::optional<std::string> nearest_word(std::string_view typed, std::span<const std::string> candidates) {
    std::optional<std::string> nearest;
    const std::string word = to_lower(typed);
    // A word that differs in every letter is not a typo.
    std::size_t best_distance = std::min(std::max<std::size_t>(2, word.size() / 3) + 1, word.size());
    for (const std::string& candidate : candidates) {
        const std::string lower = to_lower(candidate);
        const bool abbreviates = word.size() > 2 && word != lower && lower.starts_with(word);
        const std::size_t distance = abbreviates ? 1 : edit_distance(word, lower);
        if (distance < best_distance) {
            best_distance = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

}  // namespace op
