// The reports that opreport can make. Each has only the settings that apply to it.
#pragma once

#include "pp/diff/diff_options.h"
#include "pp/rows/report_options.h"
#include "pp/source/source_search.h"

#include <set>
#include <variant>

namespace op {

struct TextReport {
    View view = View::flat;
};

struct StatsReport {
    bool with_tasks = false;
};

struct CsvReport {
    View view = View::flat;
};

struct JsonReport {
    std::set<View> views;  ///< Besides the flat rows, which it always has.
};

struct XmlReport {
    View view = View::flat;  ///< Or the call graph.
};

struct HtmlReport {
    std::optional<SourceSearch> sources;  ///< Empty for a page without source text.
};

struct SvgReport {
    View view = View::top_down;  ///< Or bottom-up.
};

struct FoldedReport {};
struct PprofReport {};
struct SpeedscopeReport {};
struct CallgrindReport {};

/// OProfile's COMMON { OLD } { NEW }.
struct DifferentialReport {
    Specification old_specification;
};

using ReportKind = std::variant<TextReport, StatsReport, CsvReport, JsonReport, XmlReport, HtmlReport,
                                SvgReport, FoldedReport, PprofReport, SpeedscopeReport, CallgrindReport,
                                DifferentialReport, DiffOptions>;

}  // namespace op
