#include "pp/report/function_list.h"

#include "pp/report/fields.h"
#include "pp/report/rows.h"
#include "pp/report/text_parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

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

template <class Rows>
bool has_several_applications(const Profile& profile, const Rows& rows) {
    return std::ranges::any_of(rows, [&](const auto& row) {
        return profile.owners[row.owner].application != profile.owners[rows.front().owner].application;
    });
}

class FunctionList {
public:
    /// As in OProfile, `rows` decide which fields there are.
    FunctionList(const Profile& profile, const ReportOptions& options, const std::vector<Row>& rows,
                 bool show_applications)
        : profile_(&profile),
          options_(&options),
          groups_(group_fields(profile, options.query.group_by)),
          show_applications_(show_applications) {
        for (const Row& row : rows) {
            const Place& last = profile.places[row.parts.empty() ? row.place : row.parts.back().place];
            show_images_ |= !is_in_own_image(profile, row) && !profile.functions[last.function].is_mark;
            if (last.address > UINT32_MAX) {
                address_digits_ = 16;
            }
        }
    }

    /// Each class has a cell for each of `counts`.
    [[nodiscard]] std::string titles(const std::vector<std::string_view>& counts = {"samples"}) const {
        FieldLine line;
        const auto add = [&](bool shown, std::string_view title, std::size_t field_width) {
            if (shown) {
                line.add(title, field_width);
            }
        };
        add(options_->show_addresses, "vma", width::address);
        for (std::size_t i = 0; i < profile_->columns.size() * counts.size(); ++i) {
            line.add(counts[i % counts.size()], width::samples);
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
void write_neighbours(const std::vector<Neighbour>& group, const FunctionList& list, const Counts* totals,
                      Output& output) {
    Counts sum;
    for (const Neighbour& neighbour : group) {
        add_counts(sum, neighbour.counts);
    }
    Counts running;
    for (const Neighbour& neighbour : group) {
        add_counts(running, neighbour.counts);
        output.write_line(
            fmt::format("  {}{}", list.function_line(neighbour, running, totals != nullptr ? *totals : sum),
                        neighbour.is_self ? " [self]" : ""));
    }
}

}  // namespace

void write_function_list(const Profile& profile, const ReportOptions& options, Output& output) {
    const Counts totals = profile.column_totals();
    std::vector<Row> rows = function_rows(profile, options.order);
    std::erase_if(rows, [&](const Row& row) { return !reaches(row.counts, totals, options.threshold); });
    const FunctionList list(profile, options, rows, has_several_applications(profile, profile.entries));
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

void write_inclusive_list(const Profile& profile, const ReportOptions& options, Output& output) {
    const Counts totals = profile.column_totals();
    std::vector<Row> rows;
    for (const InclusiveRow& row : inclusive_rows(profile, options.order)) {
        if (reaches(row.counts, totals, options.threshold)) {
            rows.push_back({row.owner, row.place, interleave(row.self, row.counts)});
        }
    }
    const FunctionList list(profile, options, rows, has_several_applications(profile, profile.stacks));
    if (!options.no_header) {
        output.write_line(list.titles({"self", "total"}));
    }
    const Counts cell_totals = interleave(totals, totals);
    for (const Row& row : rows) {
        output.write_line(list.function_line(row, {}, cell_totals));
    }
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

    const FunctionList list(profile, options, graph.functions,
                            has_several_applications(profile, graph.functions));
    const std::string rule(79, '-');
    if (!options.no_header) {
        output.write_line(list.titles());
    }
    output.write_line(rule);
    const RowComparison largest_first(profile, {});
    const Counts* arc_totals = options.global_percent ? &totals : nullptr;
    Counts running;
    for (FunctionBlock& block : blocks) {
        std::ranges::sort(std::views::reverse(block.callers), std::cref(largest_first));
        std::ranges::sort(block.callees, std::cref(largest_first));
        add_counts(running, block.function->counts);
        write_neighbours(block.callers, list, arc_totals, output);
        output.write_line(list.function_line(*block.function, running, totals));
        write_neighbours(block.callees, list, arc_totals, output);
        output.write_line(rule);
    }
}

}  // namespace op
