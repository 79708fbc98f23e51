// opreport's command line.
#pragma once

#include "libop/base/tool.h"
#include "pp/query/query.h"
#include "pp/rows/diff_options.h"
#include "pp/source/source_search.h"

namespace op {

enum class Format : std::uint8_t { text, json, folded, xml, html, svg, pprof, speedscope, callgrind, csv };

/// In the order in which they break ties.
enum class SortKey : std::uint8_t { sample, image, application, symbol, line, address };

struct RowOrder {
    std::vector<SortKey> keys;  ///< Those that were asked for.
    bool reversed = false;
};

struct ReportOptions {
    Arguments arguments;  ///< As typed.
    Query query;
    std::optional<Specification> old_specification;  ///< For a differential report.
    DiffOptions diff;
    Format format = Format::text;
    std::string output_file;
    RowOrder order;
    double threshold = 0;
    bool has_threshold = false;
    bool call_graph = false;
    bool inclusive = false;
    bool call_tree = false;
    bool bottom_up = false;
    bool tree = false;
    bool stats = false;
    bool show_lines = false;
    bool show_addresses = false;
    bool accumulated = false;
    bool long_names = false;
    bool no_header = false;
    bool command_lines = false;  ///< In exports and files, which are often passed on.
    bool no_source = false;
    SourceSearch sources;
};

/// Empty if help or the version was printed.
[[nodiscard]] std::optional<ReportOptions> parse_report_options(const Arguments& arguments);

}  // namespace op
