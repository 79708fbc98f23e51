// A function's name or glob as typed, to match against the names in a profile.
//
// A C++ signature has commas, stars and brackets of its own. One that is pasted from a report must match that
// function and no other.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace op {

/// For each byte of a demangled name, how many `<>` and `()` enclose it. A bracket is outside its own pair,
/// and those in an operator's name do not count.
[[nodiscard]] std::vector<unsigned> nesting_of(std::string_view name);

/// As split_list(), but a comma within brackets is part of a name.
[[nodiscard]] std::vector<std::string> split_symbol_list(std::string_view list);

class SymbolPattern {
public:
    explicit SymbolPattern(std::string word);

    [[nodiscard]] const std::string& word() const { return word_; }

    /// Whether it matches one of a function's names, with or without the parameter list.
    [[nodiscard]] bool matches(std::span<const std::string> names) const;

    /// Code without a name matches whatever reports show for it.
    [[nodiscard]] bool matches_nameless(const std::string& image_path) const;

private:
    std::string word_;
    std::string glob_;
};

}  // namespace op
