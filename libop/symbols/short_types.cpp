#include "libop/symbols/short_types.h"

#include "libop/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <vector>

namespace op {
namespace {

using Arguments = std::vector<std::string>;

constexpr std::size_t npos = std::string::npos;

bool is_name_character(char character) {
    return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_' || character == ':';
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
    for (std::size_t at = text.find(from); at != npos; at = text.find(from, at)) {
        text.replace(at, from.size(), to);
    }
}

void replace_words(std::string& text, std::string_view from, std::string_view to) {
    for (std::size_t at = text.find(from); at != npos; at = text.find(from, at + 1)) {
        if ((at == 0 || !is_name_character(text[at - 1])) && !is_name_character(text[at + from.size()])) {
            text.replace(at, from.size(), to);
        }
    }
}

/// gcc's DWARF spells integer types differently from the demangler.
void normalize_integer_types(std::string& name) {
    replace_words(name, "long long unsigned int", "unsigned long long");
    replace_words(name, "long unsigned int", "unsigned long");
    replace_words(name, "short unsigned int", "unsigned short");
    replace_words(name, "long int", "long");
    replace_words(name, "short int", "short");
}

bool points_to_const(std::string_view pointer) {
    return pointer.ends_with(" const*") || (pointer.starts_with("const ") && !pointer.ends_with("**"));
}

bool is_default_argument(const std::string& argument, const Arguments& all) {
    for (const char* helper : {"allocator", "char_traits", "less", "hash", "equal_to", "default_delete"}) {
        if (argument == fmt::format("std::{}<{}>", helper, all[0])) {
            return true;
        }
    }
    return argument == fmt::format("std::allocator<std::pair<{} const, {}>>", all[0], all[1]);
}

bool has_default_arguments(std::string_view name) {
    constexpr auto containers = std::to_array<std::string_view>(
        {"vector", "deque", "list", "forward_list", "set", "multiset", "map", "multimap", "unordered_set",
         "unordered_multiset", "unordered_map", "unordered_multimap", "unique_ptr"});
    return name.starts_with("basic_") || std::ranges::find(containers, name) != containers.end();
}

/// The classes behind libstdc++'s maps and sets. They take a key, a value, and then policies.
bool is_table_internal(std::string_view name) {
    constexpr auto classes = std::to_array<std::string_view>(
        {"_Rb_tree", "_Hashtable", "__detail::_Hashtable_base", "__detail::_Hash_code_base",
         "__detail::_Map_base", "__detail::_Insert_base", "__detail::_Insert"});
    return std::ranges::find(classes, name) != classes.end();
}

/// Whether `policy` is what a container gets from its default template arguments.
bool is_default_policy(const std::string& policy, const Arguments& all) {
    constexpr auto fixed = std::to_array<std::string_view>(
        {"std::__detail::_Select1st", "std::__detail::_Identity", "std::__detail::_Mod_range_hashing",
         "std::__detail::_Default_ranged_hash", "std::__detail::_Prime_rehash_policy"});
    const bool has_unique_keys =
        policy.starts_with("std::__detail::_Hashtable_traits<") && policy.ends_with("true>");
    const auto is_for_value = [&](const char* helper) {
        return policy == fmt::format("std::{}<{}>", helper, all[1]);
    };
    return has_unique_keys || std::ranges::find(fixed, policy) != fixed.end() ||
           is_default_argument(policy, all) || is_for_value("allocator") || is_for_value("_Select1st") ||
           is_for_value("_Identity");
}

std::string format_standard_template(std::string_view name, Arguments arguments) {
    if (is_table_internal(name) && arguments.size() > 2) {
        const auto is_default = [&](const std::string& policy) {
            return is_default_policy(policy, arguments);
        };
        arguments.erase(std::remove_if(arguments.begin() + 2, arguments.end(), is_default), arguments.end());
    }
    if (has_default_arguments(name)) {
        const std::size_t required = name.ends_with("map") ? 2 : 1;
        while (arguments.size() > required && is_default_argument(arguments.back(), arguments)) {
            arguments.pop_back();
        }
    }
    constexpr std::string_view basic = "basic_";
    if (name.starts_with(basic) && arguments.size() == 1 &&
        (arguments[0] == "char" || arguments[0] == "wchar_t")) {
        return fmt::format("std::{}{}", arguments[0] == "char" ? "" : "w", name.substr(basic.size()));
    }
    return fmt::format("std::{}<{}>", name, join(arguments, ", "));
}

std::string format_template(std::string_view name, Arguments arguments) {
    constexpr std::string_view standard = "std::";
    if (name.starts_with(standard)) {
        return format_standard_template(name.substr(standard.size()), std::move(arguments));
    }
    if (name == "__gnu_cxx::__normal_iterator" && arguments.size() == 2) {
        return fmt::format("{}::{}iterator", arguments[1], points_to_const(arguments[0]) ? "const_" : "");
    }
    return fmt::format("{}<{}>", name, join(arguments, ", "));
}

struct ArgumentList {
    Arguments arguments;
    std::size_t size = 0;  ///< With both brackets.
};

/// `text` starts at a '<'. Empty if that is not a template argument list, as in a comparison.
std::optional<ArgumentList> split_arguments(std::string_view text) {
    Arguments arguments;
    std::size_t start = 1;
    int angles = 0;
    int parentheses = 0;
    for (std::size_t at = 1; at < text.size() && parentheses >= 0; ++at) {
        const char character = text[at];
        parentheses += static_cast<int>(character == '(') - static_cast<int>(character == ')');
        if (parentheses != 0) {
            continue;
        }
        if (angles == 0 && (character == ',' || character == '>')) {
            arguments.emplace_back(trim(text.substr(start, at - start)));
            start = at + 1;
            if (character == '>') {
                return ArgumentList{std::move(arguments), at + 1};
            }
        }
        angles += static_cast<int>(character == '<') - static_cast<int>(character == '>');
    }
    return std::nullopt;
}

}  // namespace

std::string shorten_standard_types(std::string name) {
    replace_all(name, "std::__cxx11::", "std::");
    replace_all(name, "std::__1::", "std::");
    replace_all(name, "[abi:cxx11]", "");
    normalize_integer_types(name);
    // Work from the right, so that inner templates are shortened before outer ones.
    for (std::size_t open = name.rfind('<'); open != npos && open > 0; open = name.rfind('<', open - 1)) {
        std::size_t start = open;
        while (start > 0 && is_name_character(name[start - 1])) {
            --start;
        }
        const std::string template_name = name.substr(start, open - start);
        if (template_name.ends_with("operator") || name[open - 1] == '<') {
            continue;
        }
        if (auto list = split_arguments(std::string_view(name).substr(open))) {
            name.replace(start, template_name.size() + list->size,
                         format_template(template_name, std::move(list->arguments)));
            open = std::max<std::size_t>(start, 1);
        }
    }
    return name;
}

}  // namespace op
