#include "pp/annotate/source_listing.h"

#include "libop/base/text.h"
#include "libop/base/tool.h"
#include "pp/source/source_text.h"

#include <fmt/format.h>

namespace op {
namespace {

void mark(const Layout& layout, const LineSamples& samples, ListingLine& line) {
    line.counts = samples.counts;
    for (const auto& [function, counts] : samples.functions) {
        line.remark += layout.function_total(function, counts);
        if (layout.shows(counts)) {
            line.role = ListingLine::Role::always_shown;
        }
    }
}

/// GCC puts a function's first line at its opening brace. Also show the line above, which has the signature.
void keep_signatures(std::vector<ListingLine>& lines) {
    for (std::size_t i = 1; i < lines.size(); ++i) {
        if (lines[i].role == ListingLine::Role::always_shown && trim(lines[i].text) == "{") {
            lines[i - 1].role = ListingLine::Role::always_shown;
        }
    }
}

}  // namespace

std::string file_summary(const Layout& layout, const SourceFile& file) {
    if (layout.appearance().compact()) {
        return layout.heading(file.total, file.path);
    }
    return fmt::format("/* \n * Total samples for file : \"{}\"\n * \n * {}\n */\n\n\n",
                       in_comment(file.path), layout.cells(file.total));
}

std::string annotated_lines(const Layout& layout, const SourceFile& file) {
    const std::optional<std::string> text = SourceReader().read({file.path, file.path_with_links}, file.uses);
    if (!text) {
        return {};
    }
    std::vector<ListingLine> lines;
    std::uint32_t length = 0;
    for (const std::string_view line : split_lines(*text)) {
        lines.push_back({.text = escape_source_line(line, layout.appearance().terminal), .number = ++length});
    }
    for (const auto& [number, samples] : file.lines) {
        if (number > length) {
            lines.push_back(
                {.text = fmt::format("/* line {} is past the end of the file */", number), .number = number});
        }
        mark(layout, samples, number > length ? lines.back() : lines[number - 1]);
    }
    if (lines.size() > length) {
        notice(fmt::format(
            "warning: {} has {} lines, but samples fall on line {}; it is not the file that was compiled",
            printable(file.path), length, lines.back().number));
    }
    keep_signatures(lines);
    return layout.lines(lines);
}

}  // namespace op
