#include "pp/report/function_list.h"

#include "pp/report/fields.h"
#include "pp/report/ranked_functions.h"
#include "pp/report/text_parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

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

/// What stands in one class's fields.
struct ClassCells {
    std::string samples;
    std::string running_samples;
    std::string share;
    std::string running_share;
    std::string change;  ///< In a differential report.
};

using RowCells = std::vector<ClassCells>;

RowCells cells_of(const Counts& counts, const Counts& running, const Counts& totals) {
    RowCells cells;
    cells.reserve(counts.size());
    for (std::size_t i = 0; i < counts.size(); ++i) {
        const Count so_far = running.empty() ? Count{} : running[i];
        cells.push_back({std::to_string(counts[i].samples), std::to_string(so_far.samples),
                         format_percent(percent(counts[i], totals[i])),
                         format_percent(percent(so_far, totals[i]))});
    }
    return cells;
}

class FunctionList {
public:
    /// As in OProfile, `rows` decide which fields there are.
    template <class Rows>
    FunctionList(const Profile& profile, const ReportOptions& options, const Rows& rows,
                 bool show_applications, Output& output)
        : profile_(&profile),
          options_(&options),
          groups_(group_fields(profile, options.query.group_by)),
          table_(output, options.long_names),
          show_applications_(show_applications) {
        for (const Row& row : rows) {
            const Place& last = profile.places[row.parts.empty() ? row.place : row.parts.back().place];
            show_images_ |= !is_in_own_image(profile, row) && !profile.functions[last.function].is_mark;
            if (last.address > UINT32_MAX) {
                address_digits_ = 16;
            }
        }
    }

    /// Each class has its fields once for each of `counts`.
    void add_titles(const std::vector<std::string>& counts = {"samples"}) {
        if (options_->no_header) {
            return;
        }
        RowCells titles;
        for (const Column& column : profile_->columns) {
            for (const std::string& count : counts) {
                titles.push_back({count_title(column, count), "cum. samples", "%", "cum. %", "diff %"});
            }
        }
        FieldLine line = line_start("vma", titles, "linenr info");
        for (const GroupField& field : groups_) {
            line.add(std::string(field.title), field.width);
        }
        add_names(line, "image name", "app name", "symbol name");
        table_.add(std::move(line));
    }

    void add_function(const Row& row, const RowCells& cells, std::string indent = {},
                      std::string remark = {}) {
        const Place& place = profile_->places[row.place];
        const Function& function = profile_->functions[place.function];
        const Owner& owner = profile_->owners[row.owner];
        FieldLine line = line_start(address_label(function.address), cells, source_label(function.entry));
        for (const GroupField& field : groups_) {
            line.add(field.text(owner), field.width);
        }
        add_names(line, label(profile_->image_paths[place.image]), label(owner.application),
                  symbol_label(*profile_, place));
        line.start = std::move(indent);
        line.end = function.inlined ? " (inlined)" : std::move(remark);
        table_.add(std::move(line));
    }

    void add_detail(const Row& row, const RowCells& cells) {
        const Place& place = profile_->places[row.place];
        FieldLine line = line_start(address_label(place.address), cells, source_label(place.line));
        line.start = "  ";
        table_.add(std::move(line));
    }

    void add_rule() { table_.add_rule(); }
    void finish() { table_.finish(); }

private:
    /// OProfile leaves the reader to count along the lines of the header.
    [[nodiscard]] std::string count_title(const Column& column, const std::string& count) const {
        if (!table_.is_aligned() || profile_->columns.size() == 1) {
            return count;
        }
        return class_label(*profile_, column) + (count == "samples" ? "" : " " + count);
    }

    [[nodiscard]] std::string label(TextId path) const {
        return path_label(profile_->texts[path], options_->long_names);
    }

    [[nodiscard]] std::string address_label(std::uint64_t address) const {
        return options_->show_addresses ? fmt::format("{:0{}x}", address, address_digits_) : "";
    }

    [[nodiscard]] std::string source_label(const Line& source) const {
        return source.file == TextId::none ? "(no location information)"
                                           : fmt::format("{}:{}", label(source.file), source.number);
    }

    /// The fields that titles, functions and details all have.
    [[nodiscard]] FieldLine line_start(const std::string& address, const RowCells& cells,
                                       const std::string& source) const {
        FieldLine line;
        line.fields.reserve(8);
        const auto add = [&](bool shown, const std::string& text, std::size_t field_width,
                             FieldKind kind = FieldKind::number) {
            if (shown) {
                line.add(text, field_width, kind);
            }
        };
        add(options_->show_addresses, address, width::address, FieldKind::text);
        for (const ClassCells& cell : cells) {
            add(true, cell.samples, width::samples);
            add(options_->accumulated, cell.running_samples, width::running_samples);
            add(true, cell.share, width::percent);
            add(options_->accumulated, cell.running_share, width::running_percent);
            add(options_->old_specification.has_value(), cell.change, width::change);
        }
        add(options_->show_lines, source, width::line, FieldKind::path);
        return line;
    }

    void add_names(FieldLine& line, std::string image, std::string application, std::string symbol) const {
        if (show_images_) {
            line.add(std::move(image), width::path, FieldKind::path);
        }
        if (show_applications_) {
            line.add(std::move(application), width::path, FieldKind::path);
        }
        line.add(std::move(symbol), 0, FieldKind::symbol);
    }

    const Profile* profile_;
    const ReportOptions* options_;
    std::vector<GroupField> groups_;
    FieldTable table_;
    bool show_images_ = false;
    bool show_applications_;
    int address_digits_ = 8;
};

/// For each class, one of `left` and then one of `right`.
Counts interleave(const Counts& left, const Counts& right) {
    Counts cells;
    for (std::size_t i = 0; i < left.size(); ++i) {
        cells.insert(cells.end(), {left[i], right[i]});
    }
    return cells;
}

/// A caller or a callee, with the samples of its arc.
struct Neighbour : Row {
    bool is_self = false;
};

struct FunctionBlock {
    const Row* function = nullptr;
    std::vector<Neighbour> callers;
    std::vector<Neighbour> callees;
};

std::vector<FunctionBlock> blocks_of(const CallGraph& graph) {
    std::vector<FunctionBlock> blocks;
    blocks.reserve(graph.functions.size());
    for (const Row& function : graph.functions) {
        blocks.push_back({&function, {}, {{function, true}}});
    }
    for (const Arc& arc : graph.arcs) {
        const Row& caller = graph.functions[arc.caller];
        const Row& callee = graph.functions[arc.callee];
        blocks[arc.callee].callers.push_back({{caller.owner, caller.place, arc.counts}});
        blocks[arc.caller].callees.push_back({{callee.owner, callee.place, arc.counts}});
    }
    return blocks;
}

/// Without `totals`, shares are within the group.
void add_neighbours(const std::vector<Neighbour>& group, FunctionList& list, const Counts* totals) {
    Counts sum;
    for (const Neighbour& neighbour : group) {
        add_counts(sum, neighbour.counts);
    }
    Counts running;
    for (const Neighbour& neighbour : group) {
        add_counts(running, neighbour.counts);
        list.add_function(neighbour, cells_of(neighbour.counts, running, totals != nullptr ? *totals : sum),
                          "  ", neighbour.is_self ? " [self]" : "");
    }
}

/// Its counts are those to show: the new ones, or the old in a class where it has gone.
struct ChangedRow : Row {
    const MatchedFunction* function = nullptr;
    std::vector<double> changes;  ///< Relative, in percent. Infinite where only one profile has it.
};

ChangedRow changed_row(const MatchedFunction& function, const Comparison& comparison) {
    ChangedRow row{{function.owner, function.place, function.after}, &function};
    for (std::size_t i = 0; i < row.counts.size(); ++i) {
        const double before = percent(function.before[i], comparison.before.columns[i].total);
        const double after = percent(function.after[i], comparison.after.columns[i].total);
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

std::string format_change(double change) {
    if (std::isinf(change)) {
        return change > 0 ? "+++" : "---";
    }
    if (change == 0) {
        return format_percent(0);
    }
    return std::abs(change) <= 0.001 ? fmt::format("{:+.1e}", change) : fmt::format("{:+.4f}", change);
}

template <class Rows>
void write_functions(const Rows& rows, const Profile& profile, const ReportOptions& options, Output& output) {
    const Counts totals = profile.column_totals();
    FunctionList list(profile, options, rows, has_several_applications(profile, profile.entries), output);
    list.add_titles();
    Counts running;
    for (const Row& row : rows) {
        Counts running_in_details = options.global_percent ? running : Counts{};
        if (options.accumulated) {
            add_counts(running, row.counts);
        }
        list.add_function(row, cells_of(row.counts, running, totals));
        if (options.query.depth != Depth::addresses) {
            continue;
        }
        for (const Row& part : row.parts) {
            add_counts(running_in_details, part.counts);
            list.add_detail(part, cells_of(part.counts, running_in_details,
                                           options.global_percent ? totals : row.counts));
        }
    }
    list.finish();
}

}  // namespace

void write_function_list(const Profile& profile, const ReportOptions& options, Output& output) {
    if (can_rank_functions(profile, options)) {
        const std::vector<RankedFunction> rows = rank_functions(profile, options);
        const auto row = [&](std::size_t index) { return row_at(rows, index, profile); };
        write_functions(std::views::iota(std::size_t{0}, rows.size()) | std::views::transform(row), profile,
                        options, output);
        return;
    }
    const Counts totals = profile.column_totals();
    std::vector<Row> rows = function_rows(profile, options.order);
    std::erase_if(rows, [&](const Row& row) { return !reaches(row.counts, totals, options.threshold); });
    write_functions(rows, profile, options, output);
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
    const RowComparison as_asked(profile, options.order);
    std::ranges::sort(rows, std::cref(as_asked));
    FunctionList list(profile, options, rows,
                      has_several_applications(profile, profile.entries) ||
                          has_several_applications(comparison.before, comparison.before.entries),
                      output);
    list.add_titles();
    const Counts totals = profile.column_totals();
    Counts running;
    for (const ChangedRow& row : rows) {
        add_counts(running, row.function->after);
        RowCells cells = cells_of(row.counts, running, totals);
        for (std::size_t i = 0; i < cells.size(); ++i) {
            cells[i].change = format_change(row.changes[i]);
            if (row.changes[i] == -HUGE_VAL) {
                cells[i].share = cells[i].change;
            }
        }
        list.add_function(row, cells);
    }
    list.finish();
}

void write_inclusive_list(const Profile& profile, const ReportOptions& options, Output& output) {
    const Counts totals = profile.column_totals();
    std::vector<Row> rows;
    for (const InclusiveRow& row : inclusive_rows(profile, options.order)) {
        if (reaches(row.counts, totals, options.threshold)) {
            rows.push_back({row.owner, row.place, interleave(row.self, row.counts)});
        }
    }
    FunctionList list(profile, options, rows, has_several_applications(profile, profile.stacks), output);
    list.add_titles({"self", "total"});
    const Counts cell_totals = interleave(totals, totals);
    for (const Row& row : rows) {
        list.add_function(row, cells_of(row.counts, {}, cell_totals));
    }
    list.finish();
}

void write_call_graph(const CallGraph& graph, const Profile& profile, const ReportOptions& options,
                      Output& output) {
    const Counts totals = profile.column_totals();
    std::vector<FunctionBlock> blocks = blocks_of(graph);
    std::erase_if(blocks, [&](const FunctionBlock& block) {
        const Function& function = profile.functions[profile.places[block.function->place].function];
        return !function.passes_filters() || !reaches(block.function->counts, totals, options.threshold);
    });
    const RowComparison as_asked(profile, options.order);
    std::ranges::sort(blocks, std::cref(as_asked),
                      [](const FunctionBlock& block) -> const Row& { return *block.function; });

    FunctionList list(profile, options, graph.functions, has_several_applications(profile, graph.functions),
                      output);
    list.add_titles();
    list.add_rule();
    const RowComparison largest_first(profile, {});
    const Counts* arc_totals = options.global_percent ? &totals : nullptr;
    Counts running;
    for (FunctionBlock& block : blocks) {
        std::ranges::sort(std::views::reverse(block.callers), std::cref(largest_first));
        std::ranges::sort(block.callees, std::cref(largest_first));
        add_counts(running, block.function->counts);
        add_neighbours(block.callers, list, arc_totals);
        list.add_function(*block.function, cells_of(block.function->counts, running, totals));
        add_neighbours(block.callees, list, arc_totals);
        list.add_rule();
    }
    list.finish();
}

}  // namespace op
