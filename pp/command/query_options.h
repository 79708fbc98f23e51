// The options that all reporting tools share.
#pragma once

#include "libop/cli/command_line.h"
#include "libop/images/image_search.h"
#include "pp/query/query.h"

namespace op {

/// A query, and where to find its sessions and images.
struct QueryOptions : Query {
    std::string session_dir;  ///< Empty for the default.
    ImageSearch image_search;
};

/// Appends options that fill in `query`.
void add_query_options(std::vector<Option>& options, QueryOptions& query);

/// From "15" or "15%".
[[nodiscard]] double parse_percent(std::string_view option, std::string_view text, double max_value);
[[nodiscard]] double parse_threshold(std::string_view text);

/// Makes `option` accept one of `choices`, and offer them for completion. `choose` gets the choice's index.
[[nodiscard]] Option one_of(Option option, std::vector<std::string> choices,
                            const std::function<void(std::size_t)>& choose);

/// Likewise for a list, which cannot be empty. `choose` gets the position and the word of each item.
[[nodiscard]] Option some_of(Option option, std::vector<std::string> choices,
                             const std::function<void(std::size_t, const std::string&)>& choose);

/// Whether an option was given, and its name.
using GivenOption = std::pair<bool, std::string_view>;

/// Prints a notice for each of `others` that was given: it has no effect on `report`.
void ignore_in(std::string_view report, const std::vector<GivenOption>& others);

/// An `apply` function for a list that may be given more than once.
[[nodiscard]] std::function<void(const std::string&)> add_items(std::vector<std::string>& items);

}  // namespace op
