#include "pp/report/image_summary.h"

#include "pp/report/fields.h"
#include "pp/report/rows.h"
#include "pp/report/text_parts.h"

#include <fmt/core.h>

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

std::string cells(const Counts& counts, const Counts& totals) {
    std::string text;
    for (std::size_t i = 0; i < counts.size(); ++i) {
        text += fmt::format("{:9} {} ", counts[i].samples, format_percent(percent(counts[i], totals[i])));
    }
    return text;
}

}  // namespace

void write_image_summary(const Profile& profile, const ReportOptions& options, Output& output) {
    const Counts totals = profile.column_totals();
    const std::vector<GroupField> groups = group_fields(profile, options.query.group_by);
    const std::string nested_titles = options.no_header ? "" : titles(profile, "\t", {});
    output.write(options.no_header ? "" : titles(profile, "", groups));
    for (const Row& row : owner_rows(profile, options.order)) {
        if (!reaches(row.counts, totals, options.threshold)) {
            continue;
        }
        const Owner& owner = profile.owners[row.owner];
        FieldLine line{cells(row.counts, totals)};
        for (const GroupField& field : groups) {
            line.add(field.text(owner), field.width);
        }
        line.add(path_label(profile.texts[owner.application], options.long_names));
        output.write_line(line.text());
        if (row.parts.size() == 1 && is_in_own_image(profile, row)) {
            continue;
        }
        output.write(nested_titles);
        for (const Row& part : row.parts) {
            const Image& image = profile.session.images[profile.places[part.place].image];
            output.write(fmt::format("\t{}{}\n",
                                     cells(part.counts, options.global_percent ? totals : row.counts),
                                     path_label(image.path, options.long_names)));
        }
    }
}

}  // namespace op
