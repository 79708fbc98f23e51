#include "pp/cli/comparison_reports.h"

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/session/wall_span.h"
#include "pp/cli/open_report.h"
#include "pp/command/run_query.h"
#include "pp/select/time_selection.h"
#include "pp/text/text_reports.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

Profile run_side(const QueryOptions& query, std::string_view side) {
    try {
        return run_query(query);
    } catch (const Error& error) {
        throw Error(fmt::format("in the {} profile, {}", side, error.what()), error.cure());
    }
}

/// Runs `query` as it is for the new profile, and with `old_specification` for the old one. Tasks are merged,
/// since their numbers mean nothing in another run. With StackQuery::if_recorded, both profiles have stacks
/// or neither has.
Comparison run_both_sides(QueryOptions query, const Specification& old_specification) {
    query.merge.processes = query.merge.threads = true;
    QueryOptions old_query = query;
    old_query.specification = old_specification;
    Comparison comparison{run_side(old_query, "old")};
    print_warnings(comparison.before, "in the old profile, ");
    const bool stacks_if_recorded = query.stacks && query.stacks->if_recorded;
    const bool old_has_stacks = all_have_stacks(comparison.before.session);
    if (stacks_if_recorded && !old_has_stacks) {
        query.stacks.reset();
    }
    comparison.after = run_side(query, "new");
    print_warnings(comparison.after, "in the new profile, ");
    if (stacks_if_recorded && old_has_stacks && !all_have_stacks(comparison.after.session)) {
        old_query.stacks.reset();  // With stacks, -i chooses other samples.
        comparison.before = run_side(old_query, "old");
    }
    // A filter on symbols can drop all of an image from just one side.
    const auto unfiltered = [](QueryOptions side) {
        side.included_symbols = side.excluded_symbols = {};
        return run_query(side);
    };
    comparison.lost_names = !query.filters_symbols()
                                ? find_lost_names(comparison.before, comparison.after)
                                : find_lost_names(unfiltered(old_query), unfiltered(query));
    return comparison;
}

/// Runs `compare`, and prints the notices and warnings that it adds to `comparison`, even if it throws.
void with_diagnostics(const Comparison& comparison, const std::function<void()>& compare) {
    const auto print = [&] {
        std::ranges::for_each(comparison.notices, notice);
        for (const Warning& warning : comparison.warnings) {
            notice("warning: " + printable(warning.message));
        }
    };
    try {
        compare();
    } catch (const Error&) {
        print();
        throw;
    }
    print();
}

}  // namespace

int run_report(const DifferentialReport& report, const ReportOptions& options) {
    Comparison comparison = run_both_sides(options.query, report.old_specification);
    with_diagnostics(comparison, [&] { compare_profiles(comparison); });
    Output output = open_report(options);
    if (options.no_header) {
        announce_span(comparison.before.session);
        announce_span(comparison.after.session);
    } else {
        write_header(comparison.after, output);
        if (const std::optional<UsedSpan>& span = comparison.before.session.span) {
            output.write_prose("Old time span: " + used_span_text(*span));
        }
    }
    write_differences(comparison, options, output);
    output.finish();
    return 0;
}

int run_report(const DiffOptions& diff, const ReportOptions& options) {
    constexpr int status_of_regression = 3;
    Difference difference{run_both_sides(options.query, diff.old_specification)};
    with_diagnostics(difference.comparison, [&] { find_difference(difference, options.query, diff.drift); });
    const Gate gate(difference, diff.fail_above);
    if (diff.format != DiffOptions::Format::text || options.no_header) {
        announce_span(difference.comparison.before.session);
        announce_span(difference.comparison.after.session);
    }
    Output output = open_report(options);
    if (diff.format == DiffOptions::Format::json) {
        write_diff_json(difference, gate, diff, output);
    } else if (diff.format == DiffOptions::Format::svg) {
        write_diff_flames(difference, diff, options, output);
    } else {
        write_diff_table(difference, diff, options, output);
    }
    output.flush();
    std::ranges::for_each(gate.explain(), notice);  // After the report, or with a pager before it.
    output.finish();
    return gate.fails() ? status_of_regression : 0;
}

}  // namespace op
