#include "pp/annotate/annotate_options.h"

#include "pp/query/query_options.h"

namespace op {
namespace {

Command describe(AnnotateOptions& options) {
    Command command{
        .synopsis = "--source [OPTIONS] [PROFILE SPECIFICATION]",
        .summary = "Prints source files with the samples of each line. The specification is opreport's.",
        .examples = {"opannotate --source ./server", "opannotate -s --threshold=5 --output-dir=annotated",
                     "opannotate -s --base-dirs=/build/server --search-dirs=$HOME/server"}};
    command.options = {
        {"source", 's', "", "annotate source files", set_flag(options.source)},
        {"output-dir", 'o', "DIR", "write each file there, under its full path",
         set_text(options.output_dir)},
        {"search-dirs", 'd', "LIST", "where else to look for source files",
         add_items(options.search.folders)},
        {"base-dirs", 'b', "LIST", "prefixes to strip from recorded paths first",
         add_items(options.search.bases)},
        {"include-file", 0, "GLOBS", "only these source files", add_items(options.included_files)},
        {"exclude-file", 0, "GLOBS", "leave out these source files", add_items(options.excluded_files)},
        {"threshold", 't', "PERCENT", "leave out files with a smaller share",
         [&options](const std::string& text) { options.threshold = parse_threshold(text); }},
    };
    add_query_options(command.options, options.query);
    return command;
}

}  // namespace

std::optional<AnnotateOptions> parse_annotate_options(const Arguments& arguments) {
    AnnotateOptions options{.query{.depth = Depth::addresses, .lines = true, .merge{.applications = true}}};
    const std::optional<Arguments> words = parse_command_line(describe(options), arguments);
    if (!words) {
        return std::nullopt;
    }
    if (!options.source) {
        throw Error("nothing to annotate was chosen", "Add --source.");
    }
    if (!options.search.bases.empty() && options.search.folders.empty()) {
        throw Error("--base-dirs needs --search-dirs", "Say where the source is now: --search-dirs=DIR.");
    }
    options.query.specification = parse_specification(*words);
    return options;
}

}  // namespace op
