// opannotate's command line.
#pragma once

#include "libop/base/tool.h"
#include "pp/annotate/decoder.h"
#include "pp/command/query_options.h"
#include "pp/source/source_search.h"

namespace op {

enum class ColourChoice : std::uint8_t { automatic, always, never };

struct AnnotateOptions {
    QueryOptions query;
    bool inlined_at = false;
    bool source = false;
    bool assembly = false;
    Syntax syntax = Syntax::att;
    ColourChoice colour = ColourChoice::automatic;
    std::optional<unsigned> context;
    bool all = false;
    bool no_pager = false;
    std::string output_dir;  ///< Empty for standard output.
    SourceSearch search;
    std::vector<std::string> included_files;
    std::vector<std::string> excluded_files;
    double threshold = 0;
};

/// Empty if help or the version was printed.
[[nodiscard]] std::optional<AnnotateOptions> parse_annotate_options(const Arguments& arguments);

}  // namespace op
