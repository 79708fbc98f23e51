// The options that all reporting tools share.
#pragma once

#include "libop/base/command_line.h"
#include "pp/query/query.h"

namespace op {

/// Appends options that fill in `query`.
void add_query_options(std::vector<Option>& options, Query& query);

[[nodiscard]] Grouping parse_grouping(std::string_view list);

/// From "15" or "15%".
[[nodiscard]] double parse_threshold(std::string_view text);

/// choice_argument() for each item of a list, which cannot be empty.
[[nodiscard]] std::vector<std::size_t> choice_list(std::string_view option, std::string_view list,
                                                   const std::vector<std::string>& choices);

/// Whether an option was given, and its name.
using GivenOption = std::pair<bool, std::string_view>;

/// Throws for the first of `others` that was given, unless it is `report` itself.
void refuse_with(std::string_view report, const std::vector<GivenOption>& others, const std::string& cure);

/// Says of each of `others` that was given that it does nothing here.
void ignore_in(std::string_view report, const std::vector<GivenOption>& others);

/// An `apply` function for a list that may be given more than once.
[[nodiscard]] std::function<void(const std::string&)> add_items(std::vector<std::string>& items);

}  // namespace op
