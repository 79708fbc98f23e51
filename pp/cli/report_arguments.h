// opreport's command line as it was typed, before it is known which report it asks for.
#pragma once

#include "pp/diff/diff_report.h"
#include "pp/source/source_search.h"

#include <initializer_list>

namespace op {

using OptionNames = std::initializer_list<std::string_view>;

struct ReportArguments {
    ReportOptions options;
    Arguments operands;
    std::string format = "text";
    /// If the output file's name chose the format: a sentence that says so, to follow a cure.
    std::string format_remark;
    SourceSearch sources;
    DiffOptions diff;
    /// The long names of the options that ask for something, such as "--tree" and "--format=csv".
    std::set<std::string, std::less<>> given;

    [[nodiscard]] bool has(std::string_view name) const { return given.contains(name); }

    /// Throws for the first of `names` that was given, unless that is `report` itself.
    void refuse(std::string_view report, OptionNames names, const std::string& cure) const;

    /// Says of each of `names` that was given that it has no effect on `report`.
    void ignore(std::string_view report, OptionNames names) const;
};

/// Empty if help or the version was printed.
[[nodiscard]] std::optional<ReportArguments> parse_report_arguments(const Arguments& arguments);

}  // namespace op
