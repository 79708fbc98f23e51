// shorten_symbol(), for the names of C++, Rust, Go, Java, Python and generated code.
#include "libop/base/text.h"
#include "pp/output/plain_text.h"
#include "pp/output/terminal.h"
#include "pp/select/symbol_pattern.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace op {
namespace {

constexpr std::string_view omitted = "...";
constexpr std::size_t nowhere = std::string_view::npos;

bool is_name_letter(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

bool starts_with_word(std::string_view text, std::string_view word) {
    return text.starts_with(word) && (text.size() == word.size() || !is_name_letter(text[word.size()]));
}

/// Each place where `mark` starts outside all brackets, and not within the name of an operator.
std::vector<std::size_t> outer_places(std::string_view name, std::string_view mark) {
    const std::vector<unsigned> depths = nesting_of(name);
    std::vector<std::size_t> places;
    int others = 0;  // The brackets that nesting_of() does not count.
    bool is_in_operator = false;
    for (std::size_t at = 0; at < name.size(); ++at) {
        const std::string_view rest = name.substr(at);
        if (depths[at] != 0) {
            continue;
        }
        // An operator's name reaches to its parameters, and may have spaces and scopes of its own.
        is_in_operator &= !rest.starts_with('(') || name.substr(0, at).ends_with("operator");
        if (others == 0 && !is_in_operator && rest.starts_with(mark)) {
            places.push_back(at);
        }
        is_in_operator |= starts_with_word(rest, "operator") && (at == 0 || !is_name_letter(name[at - 1])) &&
                          !rest.starts_with("operator.") && !rest.starts_with("operator::");
        others += rest.starts_with('{') || rest.starts_with('[') ? 1 : 0;
        others -= others > 0 && (rest.starts_with('}') || rest.starts_with(']')) ? 1 : 0;
    }
    return places;
}

/// Where the function's own parameters start. Others belong to a scope, as in f(int)::g or
/// http.(*conn).serve.
std::size_t parameters_in(std::string_view name) {
    const std::vector<std::size_t> places = outer_places(name, "(");
    const std::size_t close = name.rfind(')');
    const bool is_own = !places.empty() && places.back() != 0 && close != nowhere &&
                        name[places.back() - 1] != ' ' && name.find_first_of(":.", close) == nowhere;
    return is_own ? places.back() : nowhere;
}

std::string_view without_return_type(std::string_view name) {
    const std::size_t parameters = parameters_in(name);
    if (parameters == nowhere || name.find("thunk to ") != nowhere) {
        return name;
    }
    std::size_t start = 0;
    for (const std::size_t space : outer_places(name.substr(0, parameters), " ")) {
        const std::string_view next = name.substr(space + 1);
        if (!starts_with_word(next, "const") && !starts_with_word(next, "volatile") &&
            !next.starts_with('&')) {
            start = space + 1;
        }
    }
    return name.substr(start);
}

/// With an ellipsis for whatever is nested `level` deep or more, and is longer than one.
std::string without_nested(std::string_view name, const std::vector<unsigned>& depths, unsigned level) {
    std::string text;
    for (std::size_t at = 0; at < name.size();) {
        const bool nested = depths[at] >= level;
        const std::size_t start = at;
        while (at < name.size() && (depths[at] >= level) == nested) {
            ++at;
        }
        text += nested && at - start > omitted.size() ? omitted : name.substr(start, at - start);
    }
    return text;
}

/// Whether a part of a name says nothing without the part before it: a closure, a clone, a hash or a version.
bool is_dependent(std::string_view part) {
    constexpr std::array<std::string_view, 8> words{"cold",     "isra",       "part", "constprop",
                                                    "lto_priv", "localalias", "so",   "$_"};
    constexpr std::size_t rust_hash_size = 17;
    const std::string_view stem = part.substr(0, part.find_last_not_of(decimal_digits) + 1);
    return stem.empty() || part.starts_with('{') || part.starts_with('<') || part.starts_with("operator()") ||
           std::ranges::count(words, stem) != 0 || (stem == "func" && stem != part) ||
           (part.size() == rust_hash_size && part.starts_with('h') && parse_number(part.substr(1), 16));
}

/// Where each scope starts, and last where the function's own name does.
std::vector<std::size_t> scope_starts(std::string_view name) {
    std::vector<std::size_t> starts{0};
    for (const std::string_view separator : {"::", ".", "/"}) {
        for (const std::size_t place : outer_places(name, separator)) {
            starts.push_back(place + separator.size());
        }
    }
    std::ranges::sort(starts);
    std::size_t end = name.size();
    while (starts.size() > 1 && is_dependent(name.substr(starts.back(), end - starts.back()))) {
        end = starts.back() - (name[starts.back() - 1] == ':' ? 2 : 1);
        starts.pop_back();
    }
    return starts;
}

/// `name` has no parameters, and nothing nested. `remark` is kept if there is room.
std::string without_scopes(std::string_view name, std::string_view remark, std::size_t room) {
    const std::vector<std::size_t> starts = scope_starts(name);
    for (const std::string_view end : {remark, std::string_view()}) {
        for (const std::size_t start : starts) {
            std::string text = std::string(start == 0 ? "" : omitted).append(name.substr(start)).append(end);
            if (display_width(text) <= room) {
                return text;
            }
        }
    }
    // Of "run(...)::{lambda(...)#1}::operator()", keep "run" and as much of the end as fits.
    const std::string_view own = name.substr(starts.back());
    const std::size_t word = starts_with_word(own, "operator") ? nowhere : own.find_first_of("<(:.", 1);
    const std::size_t used = display_width(own.substr(0, word));
    if (word == nowhere || display_width(own) <= room || used > room) {
        return shorten(display_width(own) <= room ? own : own.substr(0, word), room);
    }
    std::string text(own.substr(0, word));
    if (used + omitted.size() > room) {
        return text;
    }
    for (const std::size_t place : outer_places(own, "::")) {
        if (const std::string_view end = own.substr(place + 2);
            used + omitted.size() + display_width(end) <= room) {
            return text.append(omitted).append(end);
        }
    }
    return text.append(omitted);
}

/// For a JIT's "NAME FILE:LINE", and other plain words.
std::string with_first_word(std::string_view name, std::size_t space, std::size_t room) {
    constexpr std::size_t min_rest = 8;
    const std::string_view first = name.substr(0, space + 1);
    const std::size_t used = display_width(first);
    return used + min_rest <= room ? std::string(first) + shorten(name.substr(space + 1), room - used)
                                   : shorten(name.substr(0, space), room);
}

}  // namespace

std::string shorten_symbol(std::string_view name, std::size_t room) {
    constexpr unsigned deepest_worth_keeping = 4;
    if (display_width(name) <= room) {
        return std::string(name);
    }
    const std::size_t remark_start =
        std::min({name.find(" [shared with "), name.find(" [clone "), name.size()});
    const std::string_view remark = name.substr(remark_start);
    const std::string_view function = without_return_type(name.substr(0, remark_start));
    const std::vector<unsigned> depths = nesting_of(function);
    std::string text(function);
    for (unsigned level = deepest_worth_keeping;
         display_width(text) + display_width(remark) > room && level > 0; --level) {
        text = without_nested(function, depths, level);
    }
    const std::string_view brief_remark = remark.starts_with(" [shared") ? " [shared]" : " [clone]";
    const std::string_view short_end = remark.empty() ? remark : brief_remark;
    for (const std::string_view end : {remark, short_end}) {
        if (display_width(text) + display_width(end) <= room) {
            return text.append(end);
        }
    }
    const std::size_t parameters = parameters_in(text);
    if (const std::vector<std::size_t> spaces = outer_places(text, " ");
        parameters == nowhere && !spaces.empty() && outer_places(text, "::").empty()) {
        return with_first_word(text, spaces.front(), room);
    }
    text.resize(std::min(parameters, text.size()));
    if (display_width(text) + short_end.size() > room &&
        !text.starts_with('<')) {  // That is Rust's <T as Trait>.
        text = trim(replaced(text, "<...>", ""));
    }
    return without_scopes(text, short_end, room);
}

}  // namespace op
