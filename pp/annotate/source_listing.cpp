// The --source listing: source files with the samples of each line.
#include "libop/base/text.h"
#include "pp/annotate/file_filter.h"
#include "pp/annotate/listings.h"
#include "pp/annotate/output_tree.h"
#include "pp/annotate/source_files.h"
#include "pp/source/source_text.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

std::vector<SourceFile> choose_files(std::vector<SourceFile> files, const Profile& profile,
                                     const AnnotateOptions& options) {
    const Counts totals = profile.column_wholes();
    FileFilter filter(options);
    const std::string costliest = fmt::format("The costliest is {}, with {:.1f}%.", files.front().path,
                                              percent(files.front().total[0], totals[0]));
    std::erase_if(files, [&](const SourceFile& file) {
        return !filter.keeps(file.recorded_path, file.path) ||
               !reaches(file.total, totals, options.threshold);
    });
    filter.warn();
    if (files.empty()) {
        throw Error("no sampled source file passes --include-file, --exclude-file and --threshold",
                    costliest);
    }
    return files;
}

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

std::string file_summary(const Layout& layout, const SourceFile& file) {
    if (layout.appearance().compact()) {
        return layout.heading(file.total, file.path);
    }
    return fmt::format("/* \n * Total samples for file : \"{}\"\n * \n * {}\n */\n\n\n",
                       in_comment(file.path), layout.cells(file.total));
}

/// Warns if the file cannot be read, or seems to have changed.
std::string annotated_lines(const Layout& layout, const SourceFile& file) {
    const std::optional<std::string> text = SourceReader().read(file, file.uses);
    if (!text) {
        return {};
    }
    std::vector<ListingLine> lines;
    std::uint32_t length = 0;
    for (const std::string_view line : split_lines(*text)) {
        lines.push_back(
            {.text = escape_source_line(line, layout.appearance().is_terminal()), .number = ++length});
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

void write_one_listing(Layout& layout, std::vector<SourceFile> files, Output& output) {
    for (const SourceFile& file : files) {
        for (const auto& [number, samples] : file.lines) {
            layout.observe_line(samples.counts);
        }
    }
    const std::string remainder = layout.drop_cold(files, "file");
    for (const SourceFile& file : files) {
        output.write(file_summary(layout, file));
        output.flush();  // So that, on a terminal, a warning appears next to its file.
        output.write(annotated_lines(layout, file));
    }
    output.write(remainder);
}

}  // namespace

void annotate_source(Layout layout, const AnnotateOptions& options, const std::string& heading,
                     Output& output) {
    check_line_data(layout.profile());
    std::vector<SourceFile> files = source_files(layout.profile(), options.search);
    std::vector<std::string> sources;
    for (const SourceFile& file : files) {
        sources.insert(sources.end(), {file.path, rooted_source(*file.uses.front().image, file.path)});
    }
    files = choose_files(std::move(files), layout.profile(), options);
    if (options.output_dir.empty()) {
        output.write(heading);
        write_one_listing(layout, std::move(files), output);
        return;
    }
    const OutputTree tree(options.output_dir, sources);
    for (const SourceFile& file : files) {
        Output copy = tree.create(file.path);
        // The summary goes at the end, so that line numbers do not change.
        copy.write(annotated_lines(layout, file));
        copy.write(file_summary(layout, file) + heading);
        copy.flush();
    }
}

}  // namespace op
