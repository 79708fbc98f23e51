#include "libop/base/text.h"
#include "pp/output/terminal.h"
#include "pp/rows/function_tree.h"
#include "pp/text/fields.h"
#include "pp/text/text_parts.h"
#include "pp/text/text_reports.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace op {
namespace {

class CallTreeWriter {
public:
    CallTreeWriter(const Profile& profile, const ReportOptions& options, View view, Output& output)
        : profile_(&profile),
          options_(&options),
          output_(&output),
          bottom_up_(view == View::bottom_up),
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
        queue(children_of(0), 0);
        while (!waiting_.empty()) {
            const Branch branch = waiting_.back();
            waiting_.pop_back();
            write_branch(branch);
        }
    }

private:
    /// Siblings below the threshold.
    struct Hidden {
        std::size_t number = 0;
        Count total;
    };

    struct Children {
        std::vector<std::uint32_t> shown;
        Hidden hidden;
    };

    struct Branch {
        std::uint32_t node = 0;  ///< 0 if it stands for `hidden`.
        Hidden hidden;
        std::size_t depth = 0;
        bool is_last = false;
    };

    [[nodiscard]] Children children_of(std::uint32_t parent) const {
        Children children;
        std::vector<std::pair<Row, std::uint32_t>> rows;
        for (std::uint32_t id = tree_[parent].first_child; id != 0; id = tree_[id].next_sibling) {
            const FunctionNode& node = tree_[id];
            if (percent(node.total, whole_) >= threshold_) {
                rows.emplace_back(Row{node.owner, node.place, {node.total}}, id);
            } else {
                ++children.hidden.number;
                children.hidden.total += node.total;
            }
        }
        std::ranges::sort(rows, std::cref(comparison_), &std::pair<Row, std::uint32_t>::first);
        for (const auto& [row, id] : rows) {
            children.shown.push_back(id);
        }
        return children;
    }

    void queue(const Children& children, std::size_t depth) {
        const std::size_t before = waiting_.size();
        if (children.hidden.number != 0) {
            waiting_.push_back({0, children.hidden, depth, true});
        }
        for (const std::uint32_t id : std::views::reverse(children.shown)) {
            waiting_.push_back({id, {}, depth, waiting_.size() == before});
        }
    }

    void write_branch(const Branch& branch) {
        std::string margin = branches_.before(branch.depth, branch.is_last);
        if (branch.node == 0) {
            write_hidden(branch.hidden, margin);
            return;
        }
        Children children = children_of(write_run(branch.node, margin));
        // An only child goes straight beneath its parent, or a deep stack would run off the screen.
        while (branch.depth != 0 && children.shown.size() == 1) {
            margin = branches_.beneath(branch.depth);
            if (children.hidden.number != 0) {
                write_hidden(children.hidden, margin + "|- ");
            }
            children = children_of(write_run(children.shown.front(), margin));
        }
        queue(children, branch.depth + 1);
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
    void write_hidden(const Hidden& hidden, const std::string& margin) {
        write_line(hidden.total, hidden.total,
                   fmt::format("{}... {} below {:g}%", margin, hidden.number, threshold_));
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
    std::vector<Branch> waiting_;  ///< The next to be written is last.
};

std::string folded_frame(std::string_view name) {
    std::string frame = printable(name.empty() ? "[unknown]" : name);
    for (std::size_t at = frame.find(';'); at != std::string::npos; at = frame.find(';', at)) {
        frame.replace(at, 1, "\\x3b");
    }
    return frame;
}

std::string folded_heading(const Profile& profile, const Grouping& grouping, const FunctionNode& heading) {
    std::vector<std::string> names = stack_heading(profile, grouping, heading.owner, heading.comm);
    std::ranges::transform(names, names.begin(), folded_frame);
    return join(names, ";");
}

}  // namespace

void write_call_tree(const Profile& profile, const ReportOptions& options, View view, Output& output) {
    CallTreeWriter(profile, options, view, output).write();
}

void write_folded_stacks(const Profile& profile, const Grouping& grouping, Output& output) {
    std::vector<std::string> frames{""};  // By place.
    for (const Place& place : profile.places) {
        frames.push_back(";" + folded_frame(symbol_name(profile, place)));
    }
    const FunctionTree tree = top_down_tree(profile, {.by_comm = true});
    std::map<std::string, std::uint64_t> lines;  // Different functions can have one name.
    std::vector<PlaceId> stack;
    std::string line;
    for (const FunctionNode& sampled : tree) {
        if (sampled.self.samples == 0) {
            continue;
        }
        stack.clear();
        for (const FunctionNode* node = &sampled; node->is_function(); node = &tree[node->parent]) {
            stack.push_back(node->place);
        }
        line.clear();
        line += folded_heading(profile, grouping, sampled);
        for (const PlaceId place : std::views::reverse(stack)) {
            line += frames[number_of(place)];
        }
        lines[line] += sampled.self.samples;
    }
    for (const auto& [text, samples] : lines) {
        output.write(text);
        output.write_line(fmt::format(" {}", samples));
    }
}

}  // namespace op
