#include "pp/annotate/banner.h"

#include "libop/base/text.h"
#include "pp/text/screen_header.h"
#include "pp/text/text_parts.h"

#include <fmt/format.h>

namespace op {
namespace {

std::vector<std::string> interpretation(const AnnotateOptions& options) {
    std::vector<std::string> lines{options.assembly ? "Output annotated assembly listing with samples"
                                                    : "Output annotated source file with samples"};
    if (options.inlined_at) {
        lines.emplace_back("Output inlined code on the line that calls it");
    }
    const std::size_t unfiltered = lines.size();
    if (options.threshold > 0) {
        lines.push_back(fmt::format("Output {} with at least {:g}% of the samples",
                                    options.assembly ? "symbols" : "files", options.threshold));
    }
    if (!options.included_files.empty()) {
        lines.push_back("Output files that match " + join(options.included_files, ","));
    }
    if (!options.excluded_files.empty()) {
        lines.push_back("Output files that do not match " + join(options.excluded_files, ","));
    }
    if (lines.size() == unfiltered && !options.assembly) {
        lines.emplace_back("Output all files");
    }
    return lines;
}

}  // namespace

std::string banner(const Layout& layout, const AnnotateOptions& options, const Arguments& arguments) {
    const std::optional<std::size_t> width = layout.appearance().screen_width;
    const std::vector<std::string> header =
        width ? screen_header(layout.profile(), *width) : header_lines(layout.profile());
    std::string text;
    if (layout.appearance().compact()) {
        for (const std::string& line : header) {
            text += layout.paint(Style::faint, line) + '\n';
        }
        return text;
    }
    const auto add = [&](const std::vector<std::string>& lines) {
        for (const std::string& line : lines) {
            text += fmt::format(" * {}\n", in_comment(line));
        }
    };
    add({"Command line: opannotate " + join(arguments, " ") + " ", "", "Interpretation of command line:"});
    add(interpretation(options));
    add({""});
    add(header);
    return "/* \n" + text + " */\n";
}

}  // namespace op
