#include "pp/select/symbol_pattern.h"

#include "libop/base/text.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace op {
namespace {

constexpr std::string_view operator_word = "operator";

/// The length of the operator that starts at `at`, if it could be mistaken for brackets. Otherwise 0.
std::size_t sign_length(std::string_view name, std::size_t at) {
    constexpr std::array<std::string_view, 7> signs{"()", "<=>", "<<", ">>", "->", "<", ">"};
    if (!name.substr(0, at).ends_with(operator_word)) {
        return 0;
    }
    const auto* found =
        std::ranges::find_if(signs, [&](auto sign) { return name.substr(at).starts_with(sign); });
    return found != signs.end() ? found->size() : 0;
}

/// Whether the star or square bracket at `at` belongs to a signature, and so is not a wildcard.
bool is_literal(std::string_view word, std::size_t at, unsigned depth) {
    const std::string_view before = word.substr(0, at);
    const std::string_view rest = word.substr(at);
    if (rest.starts_with('[')) {
        return rest.starts_with("[]") || rest.starts_with("[abi:") || rest.starts_with("[clone ");
    }
    if (before.ends_with(operator_word)) {
        return rest.starts_with("*(") || rest.starts_with("*=");
    }
    const std::size_t last = before.find_last_not_of('*');
    return depth > 0 && last != std::string_view::npos &&
           (std::isalnum(static_cast<unsigned char>(word[last])) != 0 || word[last] == '>' ||
            word[last] == '_');
}

/// Without the last parameter list and the qualifiers after it.
std::string bare_name(const std::string& name) {
    const std::vector<unsigned> depths = nesting_of(name);
    for (std::size_t at = name.size(); at-- > 0;) {
        if (name[at] == '(' && depths[at] == 0) {
            const std::string_view tail = std::string_view(name).substr(name.rfind(')') + 1);
            return tail.find_first_of(":@") == std::string_view::npos ? name.substr(0, at) : name;
        }
    }
    return name;
}

/// Replaces each `f [shared with g, h]`, as pasted from a report, with `f`.
std::string without_shared_names(std::string list) {
    constexpr std::string_view mark = " [shared with ";
    for (std::size_t start = 0; (start = list.find(mark, start)) != std::string::npos;) {
        std::size_t end = start + mark.size();
        for (unsigned depth = 1; depth > 0 && end < list.size(); ++end) {
            depth += list[end] == '[' ? 1 : 0;
            depth -= list[end] == ']' ? 1 : 0;
        }
        list.erase(start, end - start);
    }
    return list;
}

}  // namespace

std::vector<unsigned> nesting_of(std::string_view name) {
    std::vector<unsigned> depths;
    depths.reserve(name.size());
    unsigned depth = 0;
    while (depths.size() < name.size()) {
        if (const std::size_t length = sign_length(name, depths.size()); length != 0) {
            depths.insert(depths.end(), length, depth);
            continue;
        }
        const char byte = name[depths.size()];
        depth -= depth > 0 && (byte == '>' || byte == ')') ? 1 : 0;
        depths.push_back(depth);
        depth += byte == '<' || byte == '(' ? 1 : 0;
    }
    return depths;
}

std::vector<std::string> split_symbol_list(std::string_view list) {
    const std::string names = without_shared_names(std::string(list));
    const std::vector<unsigned> depths = nesting_of(names);
    std::string escaped;
    for (std::size_t at = 0; at < names.size(); ++at) {
        escaped +=
            names[at] == ',' && depths[at] > 0 && !escaped.ends_with('\\') ? "\\," : names.substr(at, 1);
    }
    return split_list(escaped);
}

SymbolPattern::SymbolPattern(std::string word) : word_(std::move(word)) {
    const std::vector<unsigned> depths = nesting_of(word_);
    for (std::size_t at = 0; at < word_.size(); ++at) {
        const bool special = (word_[at] == '*' || word_[at] == '[') && !glob_.ends_with('\\');
        glob_ += special && is_literal(word_, at, depths[at]) ? "\\" : "";
        glob_ += word_[at];
    }
}

bool SymbolPattern::matches(std::span<const std::string> names) const {
    const auto fits = [&](const std::string& name) {
        return name == word_ || fnmatch(glob_.c_str(), name.c_str(), 0) == 0;
    };
    // "[unknown]" and "[truncated]" are not character classes.
    if (word_.starts_with('[') && word_.ends_with(']') && word_.find('*') == std::string::npos) {
        return std::ranges::count(names, word_) > 0;
    }
    return std::ranges::any_of(names, [&](const std::string& name) {
        return fits(name) || (name.find('(') != std::string::npos && fits(bare_name(name)));
    });
}

bool SymbolPattern::matches_nameless(const std::string& image_path) const {
    return word_ == image_path || word_ == "[unknown]" || word_ == "(no symbols)" || word_ == "*";
}

}  // namespace op
