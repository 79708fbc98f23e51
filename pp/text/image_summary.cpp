#include "pp/output/terminal.h"
#include "pp/rows/sorted_rows.h"
#include "pp/text/fields.h"
#include "pp/text/text_parts.h"
#include "pp/text/text_reports.h"

#include <fmt/format.h>

namespace op {
namespace {

constexpr std::size_t title_width = 17;

std::string titles(const Profile& profile, std::string_view indent, const std::vector<GroupField>& groups) {
    std::string names;
    std::string units;
    for (const Column& column : profile.columns) {
        const std::string title = column_title(profile, column);
        names += fmt::format("{:>{}}|",
                             title.size() > title_width ? title.substr(0, title_width - 3) + "..." : title,
                             title_width);
        units += "  samples|      %|";
    }
    for (const GroupField& field : groups) {
        units += fmt::format("{:<{}}|", field.title, field.width - 1);
    }
    return fmt::format("{0}{1}\n{0}{2}\n{0}{3}\n", indent, names, units, std::string(units.size(), '-'));
}

void write_cells(const Counts& counts, const Counts& totals, Output& output) {
    for (std::size_t i = 0; i < counts.size(); ++i) {
        output.write(
            fmt::format("{:9} {} ", counts[i].samples, format_percent(percent(counts[i], totals[i]))));
    }
}

}  // namespace

void write_image_summary(const Profile& profile, const ReportOptions& options, Output& output) {
    const Counts totals = profile.column_wholes();
    const std::vector<GroupField> groups = group_fields(profile, options.query.group_by);
    const std::string nested_titles = options.no_header ? "" : titles(profile, "\t", {});
    output.write(options.no_header ? "" : titles(profile, "", groups));
    const IdTable<TextId, std::string> labels = path_labels(profile, options.long_names);
    const auto label = [&labels, is_brief = output.is_terminal() && !options.long_names](TextId path) {
        return is_brief ? brief_label(labels[path]) : labels[path];
    };
    const auto write_row = [&](const Row& row, Output& piece) {
        write_cells(row.counts, totals, piece);
        PaddedLine line(piece);
        for (const GroupField& field : groups) {
            line.add(field.texts[row.owner], field.width);
        }
        line.add(label(profile.owners[row.owner].application));
        piece.write("\n");
        if (row.parts.size() == 1 && is_in_own_image(profile, row)) {
            return;
        }
        piece.write(nested_titles);
        for (const Row& part : row.parts) {
            piece.write("\t");
            write_cells(part.counts, options.query.global_percent ? totals : row.counts, piece);
            piece.write_line(label(profile.image_paths[profile.places[part.place].image]));
        }
    };
    const SortedRows rows(profile, options, SortedRows::Unit::whole, options.threshold);
    rows.write_in_pieces(output, [&](SortedRows::Range range, Output& piece) {
        rows.for_each(range, [&](const Row& row) { write_row(row, piece); });
    });
}

}  // namespace op
