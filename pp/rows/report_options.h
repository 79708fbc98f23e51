// What opreport's writers are told.
#pragma once

#include "libop/base/tool.h"
#include "pp/command/query_options.h"

#include <set>

namespace op {

/// What the rows of a report are.
enum class View : std::uint8_t {
    flat,  ///< Images, functions or addresses, by the query's depth.
    call_graph,
    inclusive,
    top_down,
    bottom_up,
    tasks,
    waits,
    critical_path,
};

/// In the order in which they break ties.
enum class SortKey : std::uint8_t { sample, image, application, symbol, line, address };

struct RowOrder {
    std::vector<SortKey> keys;  ///< Those that were asked for.
    bool reversed = false;
};

struct ReportOptions {
    Arguments arguments;  ///< As typed.
    QueryOptions query;
    std::set<View> views;  ///< Other than the flat one. Only JSON can have several.
    std::string output_file;
    RowOrder order;
    double threshold = 0;
    double terminal_threshold = 0.5;  ///< For trees and comparisons, which are long. --threshold sets both.
    bool show_lines = false;
    bool show_addresses = false;
    bool accumulated = false;
    bool long_names = false;
    bool no_header = false;
    bool no_pager = false;
    bool expand = false;         ///< A line for each task of --tree.
    bool command_lines = false;  ///< In exports and files, which are often passed on.

    [[nodiscard]] View view() const { return views.empty() ? View::flat : *views.begin(); }
};

}  // namespace op
