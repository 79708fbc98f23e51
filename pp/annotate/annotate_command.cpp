#include "pp/annotate/annotate_command.h"

#include "libop/base/progress.h"
#include "pp/annotate/assembly_listing.h"
#include "pp/annotate/banner.h"
#include "pp/annotate/file_filter.h"
#include "pp/annotate/output_tree.h"
#include "pp/annotate/source_listing.h"
#include "pp/command/run_query.h"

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

void write_one_listing(Layout layout, const std::vector<SourceFile>& files, const std::string& heading,
                       Output& output) {
    for (const SourceFile& file : files) {
        for (const auto& [number, samples] : file.lines) {
            layout.observe_line(samples.counts);
        }
    }
    output.write(heading);
    std::size_t cold_files = 0;
    Counts cold_total;
    for (const SourceFile& file : files) {
        if (layout.shows(file.total)) {
            output.write(file_summary(layout, file));
            output.flush();  // So that, on a terminal, a warning appears next to its file.
            output.write(annotated_lines(layout, file));
        } else {
            ++cold_files;
            add_counts(cold_total, file.total);
        }
    }
    output.write(layout.remainder(cold_files, "file", cold_total));
}

/// The summary goes at the end of each file, so that line numbers do not change.
void write_listings(const Layout& layout, const std::vector<SourceFile>& files, const std::string& heading,
                    const OutputTree& tree) {
    for (const SourceFile& file : files) {
        Output output = tree.create(file.path);
        output.write(annotated_lines(layout, file));
        output.write(file_summary(layout, file));
        output.write(heading);
        output.flush();
    }
}

void annotate_source(const Layout& layout, const AnnotateOptions& options, const std::string& heading,
                     Output& output) {
    check_line_data(layout.profile());
    std::vector<SourceFile> files = source_files(layout.profile(), options.search);
    std::vector<std::string> sources;
    for (const SourceFile& file : files) {
        sources.insert(sources.end(), {file.path, rooted_source(*file.uses.front().image, file.path)});
    }
    files = choose_files(std::move(files), layout.profile(), options);
    if (options.output_dir.empty()) {
        write_one_listing(layout, files, heading, output);
    } else {
        write_listings(layout, files, heading, OutputTree(options.output_dir, sources));
    }
}

void annotate_assembly(const Layout& layout, const AnnotateOptions& options, const std::string& heading,
                       Output& output) {
    const std::vector<std::string> parts = assembly_listing(layout, options);
    output.write(heading);
    for (const std::string& part : parts) {
        output.write(part);
    }
}

}  // namespace

int run_opannotate(const Arguments& arguments) {
    const std::optional<AnnotateOptions> options = parse_annotate_options(arguments);
    if (!options) {
        return 0;
    }
    const Progress progress("annotating");
    const Profile profile = run_query(options->query);
    print_warnings(profile);

    Output output;
    const Layout layout(
        profile, choose_appearance(options->appearance, options->output_dir.empty() && output.is_terminal()));
    const std::string heading = banner(layout, *options, arguments);
    if (options->assembly) {
        annotate_assembly(layout, *options, heading, output);
    } else {
        annotate_source(layout, *options, heading, output);
    }
    output.flush();
    return 0;
}

}  // namespace op
