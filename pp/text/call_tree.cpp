#include "libop/base/text.h"
#include "pp/output/plain_text.h"
#include "pp/output/terminal.h"
#include "pp/rows/function_tree.h"
#include "pp/rows/walk_tree.h"
#include "pp/text/fields.h"
#include "pp/text/text_parts.h"
#include "pp/text/text_reports.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

namespace op {
namespace {

class CallTreeWriter {
public:
    CallTreeWriter(const Profile& profile, const ReportOptions& options, Output& output)
        : profile_(&profile),
          options_(&options),
          output_(&output),
          bottom_up_(options.view() == View::bottom_up),
          tree_(call_tree_of(profile, bottom_up_)),
          groups_(group_fields(profile, options.query.group_by)),
          comparison_(profile, options.order),
          threshold_(output.is_terminal() ? options.terminal_threshold : options.threshold) {}

    void write() {
        if (!options_->no_header) {
            output_->write_line(bottom_up_ ? cells("samples", "%") + " function, then its callers"
                                           : cells("total", "%") + cells("self", "%") +
                                                 " function, then what it calls");
        }
        walk_tree(branches_below(0), std::bind_front(&CallTreeWriter::write_branch, this));
    }

private:
    /// A node, or else the siblings that are below the threshold.
    struct Branch {
        std::uint32_t node = 0;
        std::size_t hidden = 0;
        Count hidden_total;
    };

    [[nodiscard]] std::vector<Branch> branches_below(std::uint32_t parent) const {
        std::vector<Branch> below;
        for (const std::uint32_t id : shown_children(tree_, parent, comparison_, whole_, threshold_)) {
            below.push_back({id});
        }
        Branch rest;
        for (const std::uint32_t id : children_of(tree_, parent)) {
            if (percent(tree_[id].total, whole_) < threshold_) {
                ++rest.hidden;
                rest.hidden_total += tree_[id].total;
            }
        }
        if (rest.hidden != 0) {
            below.push_back(rest);
        }
        return below;
    }

    std::vector<Branch> write_branch(const Branch& branch, std::size_t depth, bool is_last) {
        std::string margin = branches_.before(depth, is_last);
        if (branch.hidden != 0) {
            write_hidden(branch, margin);
            return {};
        }
        std::vector<Branch> below = branches_below(write_run(branch.node, margin));
        // An only child goes straight beneath its parent, or a deep stack would run off the screen.
        while (depth != 0 && std::ranges::count(below, 0U, &Branch::hidden) == 1) {
            margin = branches_.beneath(depth);
            if (below.size() > 1) {
                write_hidden(below.back(), margin + "|- ");
            }
            below = branches_below(write_run(below.front().node, margin));
        }
        return below;
    }

    /// Writes one line for a node and any chain of direct recursion below it. Returns the chain's last node.
    std::uint32_t write_run(std::uint32_t first, const std::string& margin) {
        const FunctionNode& node = tree_[first];
        std::uint32_t last = first;
        std::size_t length = 1;
        Count self = node.self;
        for (std::uint32_t next = node.first_child;
             next != 0 && tree_[next].next_sibling == 0 && tree_[next].place == node.place;
             next = tree_[next].first_child) {
            last = next;
            ++length;
            self += tree_[next].self;
        }
        write_line(
            node.total, self,
            margin + (node.is_function() ? function_label(node, length, margin) : heading_label(node)));
        return last;
    }

    /// Hidden cost counts as the line's own, so that the column adds up to the whole.
    void write_hidden(const Branch& rest, const std::string& margin) {
        write_line(rest.hidden_total, rest.hidden_total,
                   fmt::format("{}... {} below {:g}%", margin, rest.hidden, threshold_));
    }

    void write_line(const Count& total, const Count& self, const std::string& text) {
        const auto cells_of = [&](const Count& count) {
            return cells(std::to_string(count.samples), format_percent(percent(count, whole_)));
        };
        output_->write_line(fmt::format("{}{} {}", cells_of(total), bottom_up_ ? "" : cells_of(self), text));
    }

    static std::string cells(std::string_view samples, std::string_view share) {
        return fmt::format("{:>9} {:>7} ", samples, share);
    }

    [[nodiscard]] std::string path(TextId text) const {
        return path_label(profile_->texts[text], options_->long_names);
    }

    [[nodiscard]] std::string heading_label(const FunctionNode& node) const {
        const Owner& owner = profile_->owners[node.owner];
        std::string label = owner.application == TextId::none ? "all applications" : path(owner.application);
        for (const GroupField& field : groups_) {
            label += fmt::format(", {} {}", field.title, field.texts[node.owner]);
        }
        return label;
    }

    [[nodiscard]] std::string function_label(const FunctionNode& node, std::size_t repeats,
                                             const std::string& margin) const {
        constexpr std::size_t min_width = 28;
        const std::string name = printable(symbol_name(*profile_, profile_->places[node.place]));
        const std::string remarks = remarks_on(node, repeats);
        if (!screen_width_ || options_->long_names) {
            return name + remarks;
        }
        const std::size_t taken =
            cells("", "").size() * (bottom_up_ ? 1 : 2) + 1 + margin.size() + display_width(remarks);
        return shorten_symbol(name, std::max(*screen_width_, taken + min_width) - taken) + remarks;
    }

    [[nodiscard]] std::string remarks_on(const FunctionNode& node, std::size_t repeats) const {
        const Place& place = profile_->places[node.place];
        const Function& function = profile_->functions[place.function];
        std::string label = function.inlined ? " (inlined)" : "";
        label += repeats > 1 ? fmt::format(" x {}", repeats) : "";
        if (function.is_mark) {
            return label;
        }
        if (!is_in_own_image(*profile_, {node.owner, node.place})) {
            label += "  in " + path(profile_->image_paths[place.image]);
        }
        if (options_->show_addresses) {
            label += fmt::format("  {:#x}", function.address);
        }
        if (options_->show_lines && function.entry.file != TextId::none) {
            label += fmt::format("  {}:{}", path(function.entry.file), function.entry.number);
        }
        return label;
    }

    const Profile* profile_;
    const ReportOptions* options_;
    Output* output_;
    bool bottom_up_;
    std::optional<std::size_t> screen_width_ = output_->screen_width();
    Count whole_ = profile_->whole();
    FunctionTree tree_;
    std::vector<GroupField> groups_;
    RowComparison comparison_;
    double threshold_;
    Branches branches_;
};

std::string folded_frame(std::string_view name) {
    return replaced(printable(name.empty() ? "[unknown]" : name), ";", "\\x3b");
}

std::string folded_heading(const Profile& profile, const Grouping& grouping, const FunctionNode& heading) {
    std::vector<std::string> names = stack_heading(profile, grouping, heading.owner, heading.comm);
    std::ranges::transform(names, names.begin(), folded_frame);
    return join(names, ";");
}

}  // namespace

void write_call_tree(const Profile& profile, const ReportOptions& options, Output& output) {
    CallTreeWriter(profile, options, output).write();
}

void write_folded_stacks(const Profile& profile, const ReportOptions& options, Output& output) {
    std::vector<std::string> frames{""};  // By place.
    for (const Place& place : profile.places) {
        frames.push_back(";" + folded_frame(symbol_name(profile, place)));
    }
    const FunctionTree tree = top_down_tree(profile, {.by_comm = true});
    std::map<std::string, std::uint64_t> lines;  // Different functions can have one name.
    std::string line;
    std::vector<std::size_t> lengths{0};  // By depth: the part of `line` that is above it.
    walk_tree(children_of(tree, 0), [&](std::uint32_t id, std::size_t depth, bool) {
        const FunctionNode& node = tree[id];
        lengths.resize(depth + 1);
        line.resize(lengths.back());
        line += depth == 0 ? folded_heading(profile, options.query.group_by, node)
                           : frames[number_of(node.place)];
        lengths.push_back(line.size());
        if (node.self.samples != 0) {
            lines[line] += options.query.latency ? node.self.weight : node.self.samples;
        }
        return children_of(tree, id);
    });
    // The format has only counts, so with --latency a line gets as many as its weight comes to.
    const std::uint64_t unit =
        options.query.latency ? event_count(profile, profile.columns.front().event) : 1;
    for (const auto& [text, amount] : lines) {
        output.write(text);
        output.write_line(fmt::format(
            " {}", std::max<std::uint64_t>((amount + unit / 2) / std::max<std::uint64_t>(unit, 1), 1)));
    }
}

}  // namespace op
