#include "pp/command/query_options.h"

#include "libop/base/text.h"
#include "libop/base/tool.h"
#include "pp/command/session_search.h"
#include "pp/select/symbol_pattern.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace op {
namespace {

void add_merging(Merging& merge, const std::string& word) {
    merge.words.push_back(word);
    const bool all = word == "all";
    merge.processes |= all || word == "tgid";
    merge.threads |= merge.processes || word == "tid";
    merge.cpus |= all || word == "cpu";
    merge.unit_masks |= all || word == "unitmask";
    merge.applications |= all || word.starts_with("lib");
}

/// choice_argument() for each item of a list, which cannot be empty.
std::vector<std::size_t> choice_list(std::string_view option, std::string_view list,
                                     const std::vector<std::string>& choices) {
    std::vector<std::string> items = split_list(list);
    items.resize(std::max<std::size_t>(items.size(), 1));
    std::vector<std::size_t> positions;
    positions.reserve(items.size());
    for (const std::string& item : items) {
        positions.push_back(choice_argument(option, item, choices));
    }
    return positions;
}

std::function<void(const std::string&)> add_symbols(std::vector<std::string>& names) {
    return [&names](const std::string& list) {
        std::ranges::copy(split_symbol_list(list), std::back_inserter(names));
    };
}

void ignore_verbose(const std::string& list) {
    (void)choice_list("--verbose", list, {"all", "debug", "bfd", "level1", "sfile", "stats", "xml"});
    notice(
        "--verbose has no effect: there is no debug output, and 'opreport --stats' accounts for every "
        "sample");
}

}  // namespace

void add_query_options(std::vector<Option>& options, QueryOptions& query) {
    const std::vector<Option> shared{
        {"include-symbols", 'i', "LIST", "only these functions: names or globs",
         add_symbols(query.included_symbols)},
        {"exclude-symbols", 'e', "LIST", "leave out these functions", add_symbols(query.excluded_symbols)},
        {"exclude-dependent", 'x', "", "only each application's own image",
         set_flag(query.exclude_dependent)},
        {"separate",
         0,
         "LIST",
         "file samples as if recorded so: none, lib, kernel, thread, cpu, all",
         [&query](const std::string& list) { query.separation = parse_separation(list); },
         {"none", "lib", "kernel", "thread", "cpu", "all"}},
        some_of({"merge", 'm', "LIST", "sum over: cpu, tid, tgid, unitmask, lib, all"},
                {"cpu", "tid", "tgid", "unitmask", "lib", "library", "all"},
                [&query](std::size_t, const std::string& word) { add_merging(query.merge, word); }),
        one_of({"demangle", 'D', "MODE", "none, normal or smart"}, {"none", "normal", "smart"},
               [&query](std::size_t choice) { query.demangling = static_cast<Demangle>(choice); }),
        {"interpreter-frames", 0, "", "show CPython's own C functions among the Python ones",
         set_flag(query.interpreter_frames)},
        {"session-dir", 0, "DIR", "default: ./oprofile_data if present, else /var/lib/oprofile",
         set_text(query.session_dir)},
        {"verbose", 'V', "LIST", "accepted for old scripts; there is no debug output", ignore_verbose},
    };
    options.insert(options.end(), shared.begin(), shared.end());
    add_image_search_options(options, query.image_search);
}

Option one_of(Option option, std::vector<std::string> choices,
              const std::function<void(std::size_t)>& choose) {
    option.choices = std::move(choices);
    option.apply = [name = "--" + option.name, words = option.choices, choose](const std::string& word) {
        choose(choice_argument(name, word, words));
    };
    return option;
}

Option some_of(Option option, std::vector<std::string> choices,
               const std::function<void(std::size_t, const std::string&)>& choose) {
    option.choices = std::move(choices);
    option.apply = [name = "--" + option.name, words = option.choices, choose](const std::string& list) {
        for (const std::size_t choice : choice_list(name, list, words)) {
            choose(choice, words[choice]);
        }
    };
    return option;
}

double parse_percent(std::string_view option, std::string_view text, double max_value) {
    std::string_view digits = trim(text);
    digits.remove_suffix(digits.ends_with('%') ? 1 : 0);
    double value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    const bool in_range = value >= 0 && value <= max_value;
    if (error != std::errc{} || end != digits.end() || !in_range) {
        throw Error(fmt::format("'{}' is not a valid value for {}", text, option),
                    fmt::format("Give a percentage from 0 to {}, such as 0.5 or 15%.", max_value));
    }
    return value;
}

double parse_threshold(std::string_view text) {
    return parse_percent("--threshold", text, 100);
}

void ignore_in(std::string_view report, const std::vector<GivenOption>& others) {
    for (const auto& [given, name] : others) {
        if (given) {
            notice(fmt::format("{} has no effect on {}", name, report));
        }
    }
}

std::function<void(const std::string&)> add_items(std::vector<std::string>& items) {
    return [&items](const std::string& list) {
        const std::vector<std::string> more = split_list(list);
        items.insert(items.end(), more.begin(), more.end());
    };
}

}  // namespace op
