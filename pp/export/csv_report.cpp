#include "libop/base/text.h"
#include "pp/export/export_parts.h"
#include "pp/export/exports.h"
#include "pp/output/plain_text.h"
#include "pp/profile/family.h"
#include "pp/rows/function_tree.h"
#include "pp/rows/sorted_rows.h"
#include "pp/rows/walk_tree.h"
#include "pp/text/fields.h"
#include "pp/text/text_parts.h"

#include <fmt/format.h>

namespace op {
namespace {

/// A spreadsheet would run a field that starts like a formula, so that gets an apostrophe. So does one that
/// starts with an apostrophe, which lets a program undo it. In many locales a semicolon starts a field too.
std::string csv_field(std::string_view bytes) {
    std::string text = printable(bytes);
    for (std::size_t at = text.find(';'); at != std::string::npos; at = text.find(';', at + 1)) {
        if (const std::size_t next = text.find_first_not_of(" \"", at + 1);
            next != std::string::npos && text.find_first_of("=+-@", next) == next) {
            text.replace(at, 1, "\\x3b");
        }
    }
    if (const std::size_t first = text.find_first_not_of(' ');
        first != std::string::npos && text.find_first_of("=+-@'") == first) {
        text.insert(0, "'");
    }
    return text.find_first_of(",;\"") == std::string::npos ? text : '"' + replaced(text, "\"", "\"\"") + '"';
}

bool needs_no_escaping(std::string_view text) {
    return text.empty() || (is_plain<',', ';', '"'>(text) &&
                            std::string_view(" =+-@'").find(text.front()) == std::string_view::npos);
}

/// What all the rows of one report share.
struct CsvTexts {
    ExportedCommandLines commands;
    std::vector<GroupField> groups;
    IdTable<TextId, std::string> labels;
};

class CsvWriter {
public:
    CsvWriter(const Profile& profile, const ReportOptions& options, const CsvTexts& texts, Output& output)
        : profile_(&profile),
          options_(&options),
          output_(&output),
          texts_(&texts),
          totals_(profile.column_wholes()) {}

    void write(View view) {
        switch (view) {
            case View::waits:  // These two have no CSV.
            case View::critical_path:
            case View::flat:
                write_table();
                break;
            case View::call_graph:
                write_call_graph();
                break;
            case View::inclusive:
                write_inclusive();
                break;
            case View::top_down:
            case View::bottom_up:
                write_call_tree(view == View::bottom_up);
                break;
            case View::tasks:
                write_tasks();
                break;
        }
    }

private:
    /// Runs `fill`, which adds the cells of a row, and writes their titles.
    void write_titles(const auto& fill) {
        if (!options_->no_header) {
            in_titles_ = true;
            write_row(fill);
            in_titles_ = false;
        }
    }

    void write_row(const auto& fill) {
        has_cells_ = false;
        fill();
        output_->write("\r\n");
    }

    void add(std::string_view title, std::string_view text) {
        const std::string_view cell = in_titles_ ? title : text;
        output_->write(std::exchange(has_cells_, true) ? "," : "");
        needs_no_escaping(cell) ? output_->write(cell) : output_->write(csv_field(cell));
    }
    void add(std::string_view title, std::uint64_t number) { add(title, std::to_string(number)); }
    void add(std::string_view title, const std::optional<std::uint32_t>& number) {
        add(title, number ? std::to_string(*number) : std::string());
    }

    void add_path(std::string_view title, TextId path) { add(title, texts_->labels[path]); }

    void add_count(const std::string& prefix, const Count& count, const Count& whole) {
        add(prefix + "samples", count.samples);
        add(prefix + "percent", fixed_percent(percent(count, whole)));
        add(prefix + "weight", count.weight);
    }

    void add_counts_of(const std::string& prefix, const Counts& counts) {
        for (std::size_t i = 0; i < totals_.size(); ++i) {
            const Column& column = profile_->columns[i];
            std::string title;
            if (in_titles_ && totals_.size() > 1) {
                title = (profile_->axis == Axis::event ? event_label(*profile_, column)
                                                       : column_title(*profile_, column)) +
                        " ";
            }
            add_count(title + prefix, i < counts.size() ? counts[i] : Count{}, totals_[i]);
        }
    }

    void add_owner(OwnerId id) {
        const Owner& owner = profile_->owners[id];
        for (const GroupField& field : texts_->groups) {
            const bool is_unknown = field.title.ends_with("id") && owner.process == TaskId::none;
            add(field.title, is_unknown ? std::string_view() : field.texts[id]);
        }
        if (options_->command_lines && options_->query.group_by.process) {
            add("cmdline", texts_->commands.of(owner));
        }
        add_path("application", owner.application);
    }

    /// The cells are empty for no place.
    void add_place(PlaceId id, const std::string& prefix = {}) {
        const Query& query = options_->query;
        const Place& place = profile_->places[id];
        const Function& function = profile_->functions[place.function];
        const bool is_code = id != PlaceId::none && !function.is_mark;
        add_path(prefix + "image", is_code ? profile_->image_paths[place.image] : TextId::none);
        if (query.depth == Depth::images) {
            return;
        }
        add(prefix + "symbol", id == PlaceId::none ? "" : symbol_name(*profile_, place));
        if (query.inlines || query.has_inlined_frames()) {
            add(prefix + "inlined", function.inlined ? "true" : "false");
        }
        if (options_->show_addresses) {
            add(prefix + "address", is_code ? fmt::format("{:#x}", place.address) : "");
        }
        if (options_->show_lines) {
            add_path(prefix + "file", place.line.file);
            add(prefix + "line", place.line.file == TextId::none ? "" : std::to_string(place.line.number));
        }
    }

    /// One row for each innermost row of the text report. As there, the threshold applies to the outer rows.
    void write_table() {
        write_titles([&] { add_table_cells({}, {}); });
        const auto unit =
            options_->query.depth == Depth::images ? SortedRows::Unit::whole : SortedRows::Unit::function;
        const SortedRows rows(*profile_, *options_, unit, options_->threshold);
        if (options_->accumulated) {
            write_table_rows(rows, rows.all());
            return;
        }
        rows.write_in_pieces(*output_, [&](SortedRows::Range range, Output& piece) {
            CsvWriter(*profile_, *options_, *texts_, piece).write_table_rows(rows, range);
        });
    }

    void write_table_rows(const SortedRows& rows, SortedRows::Range range) {
        Counts running;
        rows.for_each(range, [&](const Row& outer) {
            for (const Row& row : outer.parts.empty() ? std::span(&outer, 1) : std::span(outer.parts)) {
                add_counts(running, row.counts);
                write_row([&] { add_table_cells(row, running); });
            }
        });
    }

    void add_table_cells(const Row& row, const Counts& running) {
        add_counts_of("", row.counts);
        if (options_->accumulated) {
            add_counts_of("cumulative_", running);
        }
        add_owner(row.owner);
        add_place(row.place);
    }

    void write_inclusive() {
        const auto fill = [&](const InclusiveRow& row) {
            add_counts_of("self_", row.self);
            add_counts_of("total_", row.counts);
            add_owner(row.owner);
            add_place(row.place);
        };
        write_titles([&] { fill({}); });
        for (const InclusiveRow& row : inclusive_rows(*profile_, options_->order, options_->threshold)) {
            write_row([&] { fill(row); });
        }
    }

    void write_call_graph() {
        const auto fill = [&](const Row& function, std::string_view relation, const Counts& counts,
                              PlaceId other) {
            add_counts_of("", counts);
            add_owner(function.owner);
            add_place(function.place);
            add("relation", relation);
            add_place(other, "other_");
        };
        const auto write_arcs = [&](const Row& function, std::string_view relation,
                                    const std::vector<Row>& others) {
            for (const Row& other : others) {
                write_row([&] { fill(function, relation, other.counts, other.place); });
            }
        };
        write_titles([&] { fill({}, {}, {}, {}); });
        for (const CallGraphBlock& block : blocks_of(call_graph_of(*profile_), *profile_, *options_)) {
            write_arcs(block, "caller", block.callers);
            write_row([&] { fill(block, "self", block.counts, {}); });
            write_arcs(block, "callee", block.callees);
        }
    }

    /// Depth first from the children of node 0, which `below` gives in order. `fill` adds a node's cells.
    void write_tree(const auto& below, const auto& fill) {
        std::uint64_t id = 0;  // Rows are numbered from 1.
        std::vector<std::uint64_t> ancestors;
        const auto fill_all = [&](std::uint32_t node) {
            add("id", id);
            add("parent", ancestors.empty() ? "" : std::to_string(ancestors.back()));
            add("depth", ancestors.size());
            fill(node);
        };
        write_titles([&] { fill_all(0); });
        walk_tree(below(0), [&](std::uint32_t node, std::size_t depth, bool) {
            ++id;
            ancestors.resize(depth);
            write_row([&] { fill_all(node); });
            ancestors.push_back(id);
            return node != 0 ? below(node) : std::vector<std::uint32_t>();
        });
    }

    void write_call_tree(bool bottom_up) {
        const FunctionTree tree = call_tree_of(*profile_, bottom_up);
        const Count whole = profile_->whole();
        const RowComparison order(*profile_, options_->order);
        const auto below = [&](std::uint32_t parent) {
            return shown_children(tree, parent, order, whole, options_->threshold);
        };
        write_tree(below, [&](std::uint32_t id) {
            add_count("self_", tree[id].self, whole);
            add_count("total_", tree[id].total, whole);
            add_owner(tree[id].owner);
            add_place(tree[id].place);
        });
    }

    void write_tasks() {
        const Family family = build_family(*profile_, options_->query.group_by.thread);
        const Count whole = profile_->whole();
        const auto below = [&](std::uint32_t parent) {
            std::vector<std::uint32_t> children;
            for (const TaskId child : family[parent].children) {
                if (percent(family[number_of(child)].total, whole) >= options_->threshold) {
                    children.push_back(number_of(child));
                }
            }
            if (parent == 0 && family.front().own.samples != 0) {  // A row for the samples of unknown tasks.
                children.push_back(0);
            }
            return children;
        };
        write_tree(below, [&](std::uint32_t id) { add_member(family[id], whole); });
    }

    void add_member(const FamilyMember& member, Count whole) {
        const Task* task = member.task;
        add_count("self_", member.own, whole);
        add_count("total_", task != nullptr ? member.total : member.own, whole);
        if (options_->query.group_by.host) {
            add("host", task != nullptr ? profile_->session.recordings[task->recording].host : "");
        }
        add("pid", task != nullptr ? pid_label(profile_->session, task->id) : "");
        add("tid", task != nullptr ? tid_label(profile_->session, task->id) : "");
        add("comm", task != nullptr ? member.name : "[unknown]");
        add("kind", task != nullptr ? task_kind_name(task->kind) : "");
        add("exited", member.exit_state.exited ? "true" : "false");
        add("exit_status", member.exit_state.exit_status);
        add("signal", member.exit_state.signal);
        if (options_->command_lines) {
            add("cmdline", member.command_line);
        }
    }

    const Profile* profile_;
    const ReportOptions* options_;
    Output* output_;
    const CsvTexts* texts_;
    Counts totals_;
    bool has_cells_ = false;  ///< In this row.
    bool in_titles_ = false;
};

}  // namespace

void write_csv_report(const Profile& profile, const ReportOptions& options, Output& output) {
    const CsvTexts texts{ExportedCommandLines(profile, options),
                         group_fields(profile, options.query.group_by),
                         path_labels(profile, options.long_names)};
    CsvWriter(profile, options, texts, output).write(options.view());
}

}  // namespace op
