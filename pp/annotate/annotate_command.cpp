#include "pp/annotate/annotate_command.h"

#include "pp/annotate/output_tree.h"
#include "pp/annotate/source_listing.h"
#include "pp/query/path_pattern.h"

#include <fmt/core.h>

#include <algorithm>

namespace op {
namespace {

bool is_among(const std::vector<PathPattern>& patterns, const SourceFile& file) {
    return std::ranges::any_of(patterns, [&](const PathPattern& pattern) {
        return pattern.matches(file.path) || pattern.matches(file.recorded_path) ||
               pattern.matches_base_name(file.path);
    });
}

std::vector<SourceFile> choose_files(std::vector<SourceFile> files, const Profile& profile,
                                     const AnnotateOptions& options) {
    const Counts totals = profile.column_totals();
    const std::vector<PathPattern> included(options.included_files.begin(), options.included_files.end());
    const std::vector<PathPattern> excluded(options.excluded_files.begin(), options.excluded_files.end());
    const std::string costliest = fmt::format("The costliest is {}, with {:.1f}%.", files.front().path,
                                              percent(files.front().total[0], totals[0]));
    std::erase_if(files, [&](const SourceFile& file) {
        return (!included.empty() && !is_among(included, file)) || is_among(excluded, file) ||
               !reaches(file.total, totals, options.threshold);
    });
    if (files.empty()) {
        throw Error("no sampled source file passes --include-file, --exclude-file and --threshold",
                    costliest);
    }
    return files;
}

void write_one_listing(const Profile& profile, const std::vector<SourceFile>& files,
                       const std::string& heading) {
    Output output;
    output.write(heading);
    for (const SourceFile& file : files) {
        output.write(file_summary(profile, file));
        output.flush();  // So that on a terminal a warning stands by its file.
        write_annotated_lines(profile, file, output);
    }
    output.flush();
}

/// The comments go last, so that lines keep their numbers.
void write_listings(const Profile& profile, const std::vector<SourceFile>& files, const std::string& heading,
                    const OutputTree& tree) {
    for (const SourceFile& file : files) {
        Output output = tree.create(file.path);
        write_annotated_lines(profile, file, output);
        output.write(file_summary(profile, file));
        output.write(heading);
        output.flush();
    }
}

}  // namespace

int run_opannotate(const Arguments& arguments) {
    const std::optional<AnnotateOptions> options = parse_annotate_options(arguments);
    if (!options) {
        return 0;
    }
    const Profile profile = run_query(options->query);
    print_warnings(profile);
    check_line_data(profile);

    std::vector<SourceFile> files = source_files(profile, options->search);
    std::vector<std::string> sources(files.size());
    std::ranges::transform(files, sources.begin(), &SourceFile::path);
    files = choose_files(std::move(files), profile, *options);

    const std::string heading = banner(profile, *options, arguments);
    if (options->output_dir.empty()) {
        write_one_listing(profile, files, heading);
    } else {
        write_listings(profile, files, heading, OutputTree(options->output_dir, sources));
    }
    return 0;
}

}  // namespace op
