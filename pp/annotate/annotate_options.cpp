#include "pp/annotate/annotate_options.h"

#include "libop/base/text.h"
#include "pp/command/query_options.h"
#include "pp/command/session_search.h"
#include "pp/output/pager.h"

#include <fmt/format.h>

namespace op {
namespace {

/// Of objdump's options, only those that choose a syntax have an effect.
void apply_objdump_parameters(std::string_view text, Syntax& syntax) {
    std::vector<std::string> ignored;
    for (std::string_view word = take_word(text); !word.empty(); word = take_word(text)) {
        std::string_view values;
        if (word == "-M" || word == "--disassembler-options") {
            values = take_word(text);
        } else if (word.starts_with("-M")) {
            values = word.substr(2);
        } else if (word.starts_with("--disassembler-options=")) {
            values = word.substr(word.find('=') + 1);
        }
        if (values.empty()) {
            ignored.emplace_back(word);
        }
        for (const std::string_view value : split(values, ',')) {
            if (value == "intel" || value == "att") {
                syntax = value == "intel" ? Syntax::intel : Syntax::att;
            } else {
                ignored.push_back(fmt::format("-M {}", value));
            }
        }
    }
    if (!ignored.empty()) {
        notice(
            fmt::format("ignoring '{}' in --objdump-params: objdump is not used, and only '-M intel' and "
                        "'-M att' have an effect",
                        join(ignored, " ")));
    }
}

void check(const AnnotateOptions& options) {
    if (!options.source && !options.assembly) {
        throw Error("nothing to annotate was chosen", "Add --source, --assembly or both.");
    }
    check_source_search(options.search);
    if (!options.output_dir.empty() &&
        (options.assembly || options.context || options.colour == ColourChoice::always)) {
        throw Error(
            "--output-dir takes whole, plain source files: no --assembly, --context or --color=always",
            "Leave out --output-dir, and redirect the listing to a file.");
    }
}

Command describe(AnnotateOptions& options) {
    const std::vector<std::string> colours{"auto", "always", "never"};
    const auto set_colour = [&options, colours](const std::string& text) {
        options.colour =
            static_cast<ColourChoice>(choice_argument("--color", text.empty() ? "always" : text, colours));
    };
    Command command{
        .synopsis = "--source|--assembly [OPTION...] [PROFILE SPECIFICATION]",
        .summary =
            "Prints source or assembly with the samples of each line. The specification is opreport's.",
        .examples = {"opannotate --source ./server", "opannotate -s -a --include-symbols=parse",
                     "opannotate -s --threshold=5 --output-dir=annotated",
                     "opannotate -s --base-dirs=/build/server --search-dirs=$HOME/server"}};
    command.options = {
        {"source", 's', "", "annotate source files", set_flag(options.source)},
        {"assembly", 'a', "", "annotate machine code; with --source, under its lines",
         set_flag(options.assembly)},
        {"inlined-at", 0, "", "charge inlined code to the line that calls it", set_flag(options.inlined_at)},
        one_of({"syntax", 0, "NAME", "of assembly: att or intel"}, {"att", "intel"},
               [&options](std::size_t choice) { options.syntax = static_cast<Syntax>(choice); }),
        {"objdump-params", 0, "ARGS", "'-M intel' is --syntax=intel; others get a notice",
         [&options](const std::string& text) { apply_objdump_parameters(text, options.syntax); }},
        {"output-dir", 'o', "DIR", "write each file there, under its full path",
         set_text(options.output_dir)},
        {"search-dirs", 'd', "LIST", "where else to look for source files",
         add_items(options.search.folders)},
        {"base-dirs", 'b', "LIST", "prefixes to strip from recorded paths first",
         add_items(options.search.bases)},
        trust_sources_option(options.query.image_search),
        {"include-file", 0, "GLOBS", "only these source files", add_items(options.included_files)},
        {"exclude-file", 0, "GLOBS", "leave out these source files", add_items(options.excluded_files)},
        {"global-percent", '%', "", "shares of the grand total, whatever the filters leave",
         set_flag(options.query.global_percent)},
        {"threshold", 't', "PERCENT", "leave out files, or functions of assembly, with less",
         [&options](const std::string& text) { options.threshold = parse_threshold(text); }},
        {"context", 0, "N", "only hot lines, with N on each side (on a terminal, 3)",
         [&options](const std::string& text) {
             options.context = static_cast<unsigned>(number_argument("--context", text, 0, 1'000'000));
             options.all = false;
         }},
        {"all", 0, "", "whole files and functions, even on a terminal",
         [&options](const std::string&) {
             options.context.reset();
             options.all = true;
         }},
        {"color", 0, "[WHEN]", "heat colours: auto, always or never", set_colour, colours},
        no_pager_option(options.no_pager),
    };
    add_query_options(command.options, options.query);
    return command;
}

}  // namespace

std::optional<AnnotateOptions> parse_annotate_options(const Arguments& arguments) {
    AnnotateOptions options{.query{{.depth = Depth::addresses, .merge{.applications = true}}}};
    const std::optional<Arguments> words = parse_command_line(describe(options), arguments);
    if (!words) {
        return std::nullopt;
    }
    options.source = options.source || options.inlined_at;
    check(options);
    if (!options.assembly || options.source || !options.included_files.empty() ||
        !options.excluded_files.empty()) {
        options.query.lines = options.inlined_at ? Lines::inlined_at : Lines::own;
    }
    if (!options.assembly) {
        ignore_in("a listing without --assembly", {{options.syntax != Syntax::att, "Intel syntax"}});
    } else if (options.query.lines == Lines::none) {
        ignore_in("a listing without --source", {{!options.search.folders.empty(), "--search-dirs"}});
    }
    options.query.specification = parse_specification(*words);
    return options;
}

}  // namespace op
