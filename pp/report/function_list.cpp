#include "pp/report/function_list.h"

#include "pp/report/fields.h"
#include "pp/report/rows.h"
#include "pp/report/text_parts.h"

#include <fmt/core.h>

#include <algorithm>

namespace op {
namespace {

namespace width {
constexpr std::size_t address = 9;
constexpr std::size_t samples = 9;
constexpr std::size_t running_samples = 14;
constexpr std::size_t percent = 9;
constexpr std::size_t running_percent = 11;
constexpr std::size_t line = 28;
constexpr std::size_t path = 25;
}  // namespace width

class FunctionList {
public:
    /// As in OProfile, `rows` decide which fields there are.
    FunctionList(const Profile& profile, const ReportOptions& options, const std::vector<Row>& rows)
        : profile_(&profile), options_(&options), groups_(group_fields(profile, options.query.group_by)) {
        for (const Row& row : rows) {
            show_images_ |= !is_in_own_image(profile, row);
            if (profile.places[row.parts.back().place].address > UINT32_MAX) {
                address_digits_ = 16;
            }
        }
        show_applications_ = std::ranges::any_of(profile.owners, [&](const Owner& owner) {
            return owner.application != profile.owners.begin()->application;
        });
    }

    [[nodiscard]] std::string titles() const {
        FieldLine line;
        const auto add = [&](bool shown, std::string_view title, std::size_t field_width) {
            if (shown) {
                line.add(title, field_width);
            }
        };
        add(options_->show_addresses, "vma", width::address);
        for (std::size_t i = 0; i < profile_->columns.size(); ++i) {
            line.add("samples", width::samples);
            add(options_->accumulated, "cum. samples", width::running_samples);
            line.add("%", width::percent);
            add(options_->accumulated, "cum. %", width::running_percent);
        }
        add(options_->show_lines, "linenr info", width::line);
        for (const GroupField& field : groups_) {
            line.add(field.title, field.width);
        }
        add(show_images_, "image name", width::path);
        add(show_applications_, "app name", width::path);
        line.add("symbol name");
        return line.text();
    }

    [[nodiscard]] std::string function_line(const Row& row, const Counts& running,
                                            const Counts& totals) const {
        const Place& place = profile_->places[row.place];
        const Function& function = profile_->functions[place.function];
        const Owner& owner = profile_->owners[row.owner];
        FieldLine line;
        add_address(line, function.address);
        add_cells(line, row.counts, running, totals);
        add_source(line, function.entry);
        for (const GroupField& field : groups_) {
            line.add(field.text(owner), field.width);
        }
        if (show_images_) {
            line.add(label(profile_->image_paths[place.image]), width::path);
        }
        if (show_applications_) {
            line.add(label(owner.application), width::path);
        }
        line.add(symbol_label(*profile_, place) + (function.inlined ? " (inlined)" : ""));
        return line.text();
    }

    [[nodiscard]] std::string detail_line(const Row& row, const Counts& running, const Counts& totals) const {
        const Place& place = profile_->places[row.place];
        FieldLine line("  ");
        add_address(line, place.address);
        add_cells(line, row.counts, running, totals);
        add_source(line, place.line);
        return line.text();
    }

private:
    [[nodiscard]] std::string label(TextId path) const {
        return path_label(profile_->texts[path], options_->long_names);
    }

    void add_address(FieldLine& line, std::uint64_t address) const {
        if (options_->show_addresses) {
            line.add(fmt::format("{:0{}x}", address, address_digits_), width::address);
        }
    }

    void add_cells(FieldLine& line, const Counts& counts, const Counts& running, const Counts& totals) const {
        for (std::size_t i = 0; i < counts.size(); ++i) {
            line.add(std::to_string(counts[i].samples), width::samples);
            if (options_->accumulated) {
                line.add(std::to_string(running[i].samples), width::running_samples);
            }
            line.add(format_percent(percent(counts[i], totals[i])), width::percent);
            if (options_->accumulated) {
                line.add(format_percent(percent(running[i], totals[i])), width::running_percent);
            }
        }
    }

    void add_source(FieldLine& line, const Line& source) const {
        if (options_->show_lines) {
            line.add(source.file == TextId::none ? "(no location information)"
                                                 : fmt::format("{}:{}", label(source.file), source.number),
                     width::line);
        }
    }

    const Profile* profile_;
    const ReportOptions* options_;
    std::vector<GroupField> groups_;
    bool show_images_ = false;
    bool show_applications_ = false;
    int address_digits_ = 8;
};

}  // namespace

void write_function_list(const Profile& profile, const ReportOptions& options, Output& output) {
    const Counts totals = profile.column_totals();
    std::vector<Row> rows = function_rows(profile, options.order);
    std::erase_if(rows, [&](const Row& row) { return !reaches(row.counts, totals, options.threshold); });
    const FunctionList list(profile, options, rows);
    if (!options.no_header) {
        output.write_line(list.titles());
    }
    Counts running;
    for (const Row& row : rows) {
        Counts running_in_details = options.global_percent ? running : Counts{};
        add_counts(running, row.counts);
        output.write_line(list.function_line(row, running, totals));
        if (options.query.depth != Depth::addresses) {
            continue;
        }
        for (const Row& part : row.parts) {
            add_counts(running_in_details, part.counts);
            output.write_line(
                list.detail_line(part, running_in_details, options.global_percent ? totals : row.counts));
        }
    }
}

}  // namespace op
