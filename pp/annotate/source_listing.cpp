#include "pp/annotate/source_listing.h"

#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "pp/annotate/source_text.h"
#include "pp/report/text_parts.h"

#include <fmt/core.h>

namespace op {
namespace {

/// A glob or a path could otherwise end the C comment that it stands in.
std::string in_comment(std::string_view bytes) {
    std::string text = printable(bytes);
    for (std::size_t at = text.find("*/"); at != std::string::npos; at = text.find("*/", at)) {
        text.insert(at + 1, "\\");
    }
    return text;
}

std::string cells(const Profile& profile, const Counts& counts) {
    std::string text;
    for (std::size_t i = 0; i < counts.size(); ++i) {
        text += fmt::format("{:6} {}", counts[i].samples,
                            format_percent(percent(counts[i], profile.columns[i].total)));
    }
    return text;
}

std::string annotated_line(const Profile& profile, const SourceMarks& marks, std::string_view source) {
    constexpr std::size_t cell_width = 14;
    const std::size_t columns = profile.columns.size();
    std::string text =
        marks.counts.empty() ? std::string(columns * cell_width, ' ') : cells(profile, marks.counts);
    text.append(2 * (columns - 1), ' ');
    text += " :";
    text += source;
    for (const auto& [function, counts] : marks.functions) {
        text += fmt::format(" /* {} total: {} */", in_comment(profile.functions[function].name),
                            cells(profile, counts));
    }
    return text;
}

std::optional<std::string> read_source(const Profile& profile, const SourceFile& file) {
    const UniqueFd fd = open_regular_file(file.path);
    std::optional<std::string> text = fd ? read_all(fd.get()) : std::nullopt;
    if (!text) {
        const int reason = errno;
        notice(fmt::format(
            "warning: cannot read {}, so only its total is shown: {}{}", printable(file.path),
            errno_text(reason),
            reason == ENOENT ? "\nIf it has moved, give --base-dirs=OLD --search-dirs=NEW." : ""));
        return std::nullopt;
    }
    const Image& image = profile.session.images[file.oldest_image];
    if (file.oldest_image != ImageId::none &&
        stamp_of(fd.get()).value_or(FileStamp{}).modified > image.stamp.modified) {
        notice(fmt::format("warning: {} is newer than {}, so samples may be shown on the wrong lines",
                           printable(file.path), printable(image.path)));
    }
    return text;
}

}  // namespace

std::string banner(const Profile& profile, const AnnotateOptions& options, const Arguments& arguments) {
    std::vector<std::string> lines{
        "Command line: opannotate " + join(arguments, " ") + " ", "",
        "Interpretation of command line:", "Output annotated source file with samples"};
    if (options.threshold > 0) {
        lines.push_back(fmt::format("Output files with at least {:g}% of the samples", options.threshold));
    }
    if (!options.included_files.empty()) {
        lines.push_back("Output files that match " + join(options.included_files, ","));
    }
    if (!options.excluded_files.empty()) {
        lines.push_back("Output files that do not match " + join(options.excluded_files, ","));
    }
    if (options.threshold == 0 && options.included_files.empty() && options.excluded_files.empty()) {
        lines.emplace_back("Output all files");
    }
    lines.emplace_back();
    const std::vector<std::string> header = header_lines(profile);
    lines.insert(lines.end(), header.begin(), header.end());

    std::string text = "/* \n";
    for (const std::string& line : lines) {
        text += fmt::format(" * {}\n", in_comment(line));
    }
    return text + " */\n";
}

std::string file_summary(const Profile& profile, const SourceFile& file) {
    return fmt::format("/* \n * Total samples for file : \"{}\"\n * \n * {}\n */\n\n\n",
                       in_comment(file.path), cells(profile, file.total));
}

void write_annotated_lines(const Profile& profile, const SourceFile& file, Output& output) {
    const std::optional<std::string> text = read_source(profile, file);
    if (!text) {
        return;
    }
    const bool for_terminal = output.is_terminal();
    const SourceMarks unmarked;
    auto next = file.lines.begin();
    std::uint32_t number = 0;
    for (const std::string_view line : source_lines(*text)) {
        ++number;
        const SourceMarks& marks =
            next != file.lines.end() && next->first == number ? (next++)->second : unmarked;
        output.write_line(annotated_line(profile, marks, harmless_source(line, for_terminal)));
    }
    if (next != file.lines.end()) {
        notice(fmt::format(
            "warning: {} has {} lines, but samples fall on line {}; it is not the file that was compiled",
            printable(file.path), number, file.lines.rbegin()->first));
    }
    for (; next != file.lines.end(); ++next) {
        output.write_line(annotated_line(
            profile, next->second, fmt::format("/* line {} is past the end of the file */", next->first)));
    }
}

}  // namespace op
