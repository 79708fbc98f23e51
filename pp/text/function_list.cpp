#include "pp/output/plain_text.h"
#include "pp/rows/function_tree.h"
#include "pp/rows/sorted_rows.h"
#include "pp/text/fields.h"
#include "pp/text/text_parts.h"
#include "pp/text/text_reports.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace op {
namespace {

namespace width {
constexpr std::size_t address = 9;
constexpr std::size_t samples = 9;
constexpr std::size_t running_samples = 14;
constexpr std::size_t percent = 9;
constexpr std::size_t running_percent = 11;
constexpr std::size_t change = 10;
constexpr std::size_t line = 28;
constexpr std::size_t path = 25;
}  // namespace width

template <class Rows>
bool has_several_applications(const Profile& profile, const Rows& rows) {
    return std::ranges::any_of(rows, [&](const auto& row) {
        return profile.owners[row.owner].application != profile.owners[rows.front().owner].application;
    });
}

std::string format_change(double change) {
    if (std::isinf(change)) {
        return change > 0 ? "+++" : "---";
    }
    if (change == 0) {
        return format_percent(0);
    }
    return std::abs(change) <= 0.001 ? fmt::format("{:+.1e}", change) : fmt::format("{:+.4f}", change);
}

/// What all the lines of one list share.
struct ListLayout {
    const Profile* profile = nullptr;
    const ReportOptions* options = nullptr;
    std::vector<GroupField> groups;
    IdTable<TextId, std::string> labels;
    bool show_applications = false;
    bool show_images = false;
    std::size_t address_digits = 8;
    bool show_changes = false;
};

using RowTest = std::function<bool(const Row&)>;

/// As in OProfile, the rows decide which fields there are.
ListLayout layout_of(const Profile& profile, const ReportOptions& options, bool show_applications,
                     const std::function<bool(const RowTest&)>& any_row) {
    const auto last_place = [&](const Row& row) -> const Place& {
        return profile.places[row.parts.empty() ? row.place : row.parts.back().place];
    };
    const auto is_high = [](const Place& place) { return place.address > UINT32_MAX; };
    const bool show_images = any_row([&](const Row& row) {
        return !is_in_own_image(profile, row) && !profile.functions[last_place(row).function].is_mark;
    });
    const bool is_wide = options.show_addresses && std::ranges::any_of(profile.places, is_high) &&
                         any_row([&](const Row& row) { return is_high(last_place(row)); });
    return {&profile,
            &options,
            group_fields(profile, options.query.group_by),
            path_labels(profile, options.long_names),
            show_applications,
            show_images,
            is_wide ? 16U : 8U};
}

template <class Rows>
auto any_row_of(const Rows& rows) {
    return [&rows](const RowTest& test) { return std::ranges::any_of(rows, std::cref(test)); };
}

/// The numbers of one line, for each class.
struct Cells {
    const Counts* counts = nullptr;
    const Counts* totals = nullptr;
    const Counts* running = nullptr;
    std::span<const double> changes;  ///< In a differential report.
};

class FunctionList {
public:
    FunctionList(const ListLayout& layout, Output& output)
        : layout_(&layout),
          profile_(layout.profile),
          options_(layout.options),
          table_(output, options_->long_names) {}

    /// Each column has its fields once for each of `counts`.
    void add_titles(const std::vector<std::string>& counts = {"samples"}) {
        if (options_->no_header) {
            return;
        }
        table_.start_line();
        if (options_->show_addresses) {
            table_.add("vma", width::address);
        }
        for (const Column& column : profile_->columns) {
            for (const std::string& count : counts) {
                add_class({count_title(column, count), "cum. samples", "%", "cum. %", "diff %"});
            }
        }
        if (options_->show_lines) {
            table_.add("linenr info", width::line, FieldKind::path);
        }
        for (const GroupField& field : layout_->groups) {
            table_.add(field.title, field.width);
        }
        add_names("image name", "app name", "symbol name");
        table_.end_line();
    }

    void add_function(const Row& row, const Cells& cells, std::string_view indent = {},
                      std::string_view remark = {}) {
        const Place& place = profile_->places[row.place];
        const Function& function = profile_->functions[place.function];
        start_line(indent, function.address, cells, function.entry);
        for (const GroupField& field : layout_->groups) {
            table_.add(field.texts[row.owner], field.width);
        }
        const bool needs_no_escaping =
            function.aliases.empty() && !function.name.empty() && is_plain(function.name);
        const std::string label = needs_no_escaping ? std::string() : symbol_label(*profile_, place);
        add_names(layout_->labels[profile_->image_paths[place.image]],
                  layout_->labels[profile_->owners[row.owner].application],
                  needs_no_escaping ? function.name : label);
        table_.end_line(function.inlined ? " (inlined)" : remark);
    }

    void add_detail(const Row& row, const Cells& cells) {
        const Place& place = profile_->places[row.place];
        start_line("  ", place.address, cells, place.line);
        table_.end_line();
    }

    void add_rule() { table_.add_rule(); }
    void finish() { table_.finish(); }

private:
    struct ClassFields {
        std::string samples;
        std::string running_samples;
        std::string share;
        std::string running_share;
        std::string change;
    };

    /// On a terminal each column is named. In OProfile's layout, only the header says which is which.
    [[nodiscard]] std::string count_title(const Column& column, const std::string& count) const {
        if (!table_.is_aligned() || profile_->columns.size() == 1) {
            return count;
        }
        return class_label(*profile_, column) + (count == "samples" ? "" : " " + count);
    }

    /// The fields that functions and details both have.
    void start_line(std::string_view indent, std::uint64_t address, const Cells& cells, const Line& source) {
        table_.start_line(indent);
        if (options_->show_addresses) {
            table_.add(fmt::format("{:0{}x}", address, layout_->address_digits), width::address);
        }
        for (std::size_t i = 0; i < cells.counts->size(); ++i) {
            add_numbers(cells, i);
        }
        if (options_->show_lines && source.file == TextId::none) {
            table_.add("(no location information)", width::line, FieldKind::path);
        } else if (options_->show_lines) {
            table_.add(fmt::format("{}:{}", layout_->labels[source.file], source.number), width::line,
                       FieldKind::path);
        }
    }

    void add_numbers(const Cells& cells, std::size_t column) {
        const Count& count = (*cells.counts)[column];
        const Count& total = (*cells.totals)[column];
        ClassFields fields{.samples = std::to_string(count.samples),
                           .share = format_percent(percent(count, total))};
        if (options_->accumulated) {
            const Count so_far = cells.running != nullptr ? (*cells.running)[column] : Count{};
            fields.running_samples = std::to_string(so_far.samples);
            fields.running_share = format_percent(percent(so_far, total));
        }
        if (!cells.changes.empty()) {
            fields.change = format_change(cells.changes[column]);
            fields.share = cells.changes[column] == -HUGE_VAL ? fields.change : fields.share;
        }
        add_class(fields);
    }

    void add_class(const ClassFields& fields) {
        const auto add = [&](bool shown, std::string_view text, std::size_t field_width) {
            if (shown) {
                table_.add(text, field_width, FieldKind::number);
            }
        };
        add(true, fields.samples, width::samples);
        add(options_->accumulated, fields.running_samples, width::running_samples);
        add(true, fields.share, width::percent);
        add(options_->accumulated, fields.running_share, width::running_percent);
        add(layout_->show_changes, fields.change, width::change);
    }

    void add_names(std::string_view image, std::string_view application, std::string_view symbol) {
        if (layout_->show_images) {
            table_.add(image, width::path, FieldKind::path);
        }
        if (layout_->show_applications) {
            table_.add(application, width::path, FieldKind::path);
        }
        table_.add(symbol, 0, FieldKind::symbol);
    }

    const ListLayout* layout_;
    const Profile* profile_;
    const ReportOptions* options_;
    FieldTable table_;
};

/// For each class, one of `left` and then one of `right`.
Counts interleave(const Counts& left, const Counts& right) {
    Counts cells;
    for (std::size_t i = 0; i < left.size(); ++i) {
        cells.insert(cells.end(), {left[i], right[i]});
    }
    return cells;
}

/// Without `totals`, shares are within the group.
void add_neighbours(const std::vector<Row>& group, FunctionList& list, const Counts* totals,
                    const Row* self = nullptr) {
    Counts sum;
    for (const Row& neighbour : group) {
        add_counts(sum, neighbour.counts);
    }
    Counts running;
    for (const Row& neighbour : group) {
        add_counts(running, neighbour.counts);
        list.add_function(neighbour, {&neighbour.counts, totals != nullptr ? totals : &sum, &running}, "  ",
                          &neighbour == self ? " [self]" : "");
    }
}

/// `counts` has the new counts, or the old ones in a column where the function is gone.
struct ChangedRow : Row {
    const MatchedFunction* function = nullptr;
    std::vector<double> changes;  ///< Relative, in percent. Infinite where only one profile has it.
};

ChangedRow changed_row(const MatchedFunction& function, const Comparison& comparison) {
    ChangedRow row{{function.owner, function.place, function.after}, &function};
    for (std::size_t i = 0; i < row.counts.size(); ++i) {
        const double before =
            percent(function.before[i], comparison.before.whole_of(comparison.before.columns[i]));
        const double after =
            percent(function.after[i], comparison.after.whole_of(comparison.after.columns[i]));
        if (before == after) {
            row.changes.push_back(0);
        } else if (after == 0) {
            row.counts[i] = function.before[i];
            row.changes.push_back(-HUGE_VAL);
        } else {
            row.changes.push_back(before == 0 ? HUGE_VAL : 100 * (after - before) / before);
        }
    }
    return row;
}

/// Running totals start at 0.
void add_rows(const SortedRows& rows, SortedRows::Range range, const Counts& totals, const ListLayout& layout,
              FunctionList& list) {
    const ReportOptions& options = *layout.options;
    Counts running;
    Counts running_in_details;
    rows.for_each(range, [&](const Row& row) {
        if (options.accumulated) {
            running_in_details = options.query.global_percent ? running : Counts{};
            add_counts(running, row.counts);
        }
        list.add_function(row, {&row.counts, &totals, &running});
        for (const Row& part : row.parts) {
            if (options.accumulated) {
                add_counts(running_in_details, part.counts);
            }
            list.add_detail(part, {&part.counts, options.query.global_percent ? &totals : &row.counts,
                                   &running_in_details});
        }
    });
}

}  // namespace

void write_function_list(const Profile& profile, const ReportOptions& options, Output& output) {
    const Counts totals = profile.column_wholes();
    const SortedRows rows(profile, options, SortedRows::Unit::function, options.threshold);
    const ListLayout layout = layout_of(profile, options, has_several_applications(profile, profile.entries),
                                        [&](const RowTest& test) { return rows.any_of(test); });
    FunctionList list(layout, output);
    list.add_titles();
    if (options.accumulated || output.is_terminal()) {  // Each line depends on others.
        add_rows(rows, rows.all(), totals, layout, list);
    } else {
        rows.write_in_pieces(output, [&](SortedRows::Range range, Output& piece) {
            FunctionList part(layout, piece);
            add_rows(rows, range, totals, layout, part);
        });
    }
    list.finish();
}

void write_differences(const Comparison& comparison, const ReportOptions& options, Output& output) {
    const Profile& profile = comparison.after;
    std::vector<ChangedRow> rows;
    for (const MatchedFunction& function : comparison.functions) {
        ChangedRow row = changed_row(function, comparison);
        if (std::ranges::any_of(row.changes,
                                [&](double change) { return std::abs(change) >= options.threshold; })) {
            rows.push_back(std::move(row));
        }
    }
    const RowComparison row_order(profile, options.order);
    std::ranges::sort(rows, std::cref(row_order));
    ListLayout layout = layout_of(profile, options,
                                  has_several_applications(profile, profile.entries) ||
                                      has_several_applications(comparison.before, comparison.before.entries),
                                  any_row_of(rows));
    layout.show_changes = true;
    FunctionList list(layout, output);
    list.add_titles();
    const Counts totals = profile.column_wholes();
    Counts running;
    for (const ChangedRow& row : rows) {
        add_counts(running, row.function->after);
        list.add_function(row, {&row.counts, &totals, &running, row.changes});
    }
    list.finish();
}

void write_inclusive_list(const Profile& profile, const ReportOptions& options, Output& output) {
    const Counts totals = profile.column_wholes();
    std::vector<Row> rows;
    for (const InclusiveRow& row : inclusive_rows(profile, options.order, options.threshold)) {
        rows.push_back({row.owner, row.place, interleave(row.self, row.counts)});
    }
    const ListLayout layout =
        layout_of(profile, options, has_several_applications(profile, profile.stacks), any_row_of(rows));
    FunctionList list(layout, output);
    list.add_titles({"self", "total"});
    const Counts cell_totals = interleave(totals, totals);
    for (const Row& row : rows) {
        list.add_function(row, {&row.counts, &cell_totals});
    }
    list.finish();
}

void write_call_graph(const Profile& profile, const ReportOptions& options, Output& output) {
    const Counts totals = profile.column_wholes();
    const CallGraph graph = call_graph_of(profile);
    const ListLayout layout = layout_of(profile, options, has_several_applications(profile, graph.functions),
                                        any_row_of(graph.functions));
    FunctionList list(layout, output);
    list.add_titles();
    list.add_rule();
    const RowComparison largest_first(profile, {});
    const Counts* arc_totals = options.query.global_percent ? &totals : nullptr;
    Counts running;
    for (CallGraphBlock& block : blocks_of(graph, profile, options)) {
        const Row& function = block;
        const auto self = block.callees.insert(
            std::ranges::lower_bound(block.callees, function, std::cref(largest_first)), function);
        std::ranges::reverse(block.callers);
        add_counts(running, function.counts);
        add_neighbours(block.callers, list, arc_totals);
        list.add_function(function, {&function.counts, &totals, &running});
        add_neighbours(block.callees, list, arc_totals, &*self);
        list.add_rule();
    }
    list.finish();
}

}  // namespace op
