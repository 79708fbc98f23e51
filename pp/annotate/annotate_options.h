// opannotate's command line.
#pragma once

#include "libop/base/tool.h"
#include "pp/annotate/appearance.h"
#include "pp/annotate/decoder.h"
#include "pp/command/query_options.h"
#include "pp/source/source_search.h"

namespace op {

struct AnnotateOptions {
    QueryOptions query;
    bool inlined_at = false;
    bool source = false;
    bool assembly = false;
    Syntax syntax = Syntax::att;
    AppearanceOptions appearance;
    std::string output_dir;  ///< Empty for standard output.
    SourceSearch search;
    std::vector<std::string> included_files;
    std::vector<std::string> excluded_files;
    double threshold = 0;
};

/// Empty if help or the version was printed.
[[nodiscard]] std::optional<AnnotateOptions> parse_annotate_options(const Arguments& arguments);

}  // namespace op
