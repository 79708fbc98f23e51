#include "libop/base/text.h"
#include "pp/output/plain_text.h"
#include "pp/output/terminal.h"
#include "pp/rows/function_tree.h"
#include "pp/rows/walk_tree.h"
#include "pp/text/fields.h"
#include "pp/text/screen_tree.h"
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
            const std::string numbers =
                bottom_up_ ? cells("samples", "%") : cells("total", "%") + cells("self", "%");
            const std::string title =
                bottom_up_ ? "function, then its callers" : "function, then what it calls";
            output_->write_line(fmt::format("{} {}", numbers, title.size() <= room_ ? title : "function"));
        }
        walk_tree(branches_below(0),
                  std::bind_front(
                      screen_width_ ? &CallTreeWriter::draw_branch : &CallTreeWriter::write_branch, this));
    }

private:
    /// A node, or else the siblings that are below the threshold.
    struct Branch {
        std::uint32_t node = 0;
        std::vector<std::uint32_t> hidden;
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
                rest.hidden.push_back(id);
                rest.hidden_total += tree_[id].total;
            }
        }
        if (!rest.hidden.empty()) {
            below.push_back(rest);
        }
        return below;
    }

    /// For a terminal.
    std::vector<Branch> draw_branch(const Branch& branch, std::size_t depth, bool is_last) {
        const std::string margin = screen_branches_.before(depth, is_last);
        if (branch.hidden.empty()) {
            return branches_below(write_run(branch.node, margin));
        }
        if (branch.hidden.size() == 1) {
            write_run(branch.hidden.front(), margin, true);
        } else {
            write_hidden(branch, margin);
        }
        return {};
    }

    /// For a pipe or a file.
    std::vector<Branch> write_branch(const Branch& branch, std::size_t depth, bool is_last) {
        std::string margin = branches_.before(depth, is_last);
        if (!branch.hidden.empty()) {
            write_hidden(branch, margin);
            return {};
        }
        std::vector<Branch> below = branches_below(write_run(branch.node, margin));
        const auto is_shown = [](const Branch& each) { return each.hidden.empty(); };
        // An only child goes straight beneath its parent, or a deep stack would run off the screen.
        while (depth != 0 && std::ranges::count_if(below, is_shown) == 1) {
            margin = branches_.beneath(depth);
            if (below.size() > 1) {
                write_hidden(below.back(), margin + "|- ");
            }
            below = branches_below(write_run(below.front().node, margin));
        }
        return below;
    }

    /// Writes one line for a node and any chain of direct recursion below it. Returns the chain's last node.
    /// `is_pruned` says that whatever is below that will not be shown.
    std::uint32_t write_run(std::uint32_t first, const std::string& margin, bool is_pruned = false) {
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
        TreeLabel label = node.is_function() ? function_label(node, length) : TreeLabel{heading_label(node)};
        label.tags += is_pruned && tree_[last].first_child != 0 ? " ..." : "";
        if (!node.is_function() && fits_names()) {
            label.name = shorten(label.name, room_after(margin + label.tags));
        }
        write_line(node.total, self,
                   margin + (fits_names() ? label.fitted(room_after(margin)) : label.whole()));
        return last;
    }

    /// Hidden cost counts as the line's own, so that the column adds up to the whole.
    void write_hidden(const Branch& rest, const std::string& margin) {
        const std::string text = fmt::format("{}... {} below {:g}%", margin, rest.hidden.size(), threshold_);
        write_line(rest.hidden_total, rest.hidden_total,
                   screen_width_ ? text + names_of(rest.hidden, room_after(text)) : text);
    }

    /// ": a, b, ...", the costliest first.
    [[nodiscard]] std::string names_of(std::vector<std::uint32_t> nodes, std::size_t room) const {
        constexpr std::size_t min_width = 12;
        constexpr std::string_view more = ", ...";
        std::ranges::stable_sort(nodes, std::greater(),
                                 [&](std::uint32_t id) { return tree_[id].total.weight; });
        std::string text;
        for (const std::uint32_t id : nodes) {
            const FunctionNode& node = tree_[id];
            const std::string name = node.is_function() ? function_label(node, 1).name : heading_label(node);
            const std::size_t left =
                room - std::min(room, display_width(text) + 2 + (id != nodes.back() ? more.size() : 0));
            if (display_width(name) > left && (!text.empty() || left < min_width)) {
                return text.empty() ? text : text.append(more);
            }
            text += (text.empty() ? ": " : ", ") + shorten_symbol(name, left);
        }
        return text;
    }

    [[nodiscard]] bool fits_names() const { return screen_width_ && !options_->long_names; }

    [[nodiscard]] std::size_t room_after(const std::string& start) const {
        return room_ - std::min(room_, start.size());
    }

    /// What a line has left after its numbers.
    [[nodiscard]] std::size_t room_for_text() const {
        const std::size_t width = screen_width_.value_or(SIZE_MAX);
        return width - std::min(width, cells("", "").size() * (bottom_up_ ? 1 : 2) + 1);
    }

    void write_line(const Count& total, const Count& self, const std::string& text) {
        const auto cells_of = [&](const Count& count) {
            return cells(std::to_string(count.samples), format_percent(percent(count, whole_)));
        };
        output_->write_line(fmt::format("{}{} {}", cells_of(total), bottom_up_ ? "" : cells_of(self), text));
    }

    [[nodiscard]] std::string cells(std::string_view samples, std::string_view share) const {
        return fmt::format("{:>{}} {:>7} ", samples, count_width_, share);
    }

    [[nodiscard]] std::string path(TextId text) const {
        const std::string label = path_label(profile_->texts[text], options_->long_names);
        return fits_names() ? brief_label(label) : label;
    }

    [[nodiscard]] std::string heading_label(const FunctionNode& node) const {
        const Owner& owner = profile_->owners[node.owner];
        std::string label = owner.application == TextId::none ? "all applications" : path(owner.application);
        for (const GroupField& field : groups_) {
            label += fmt::format(", {} {}", field.title, field.texts[node.owner]);
        }
        return label;
    }

    [[nodiscard]] TreeLabel function_label(const FunctionNode& node, std::size_t repeats) const {
        const Place& place = profile_->places[node.place];
        const Function& function = profile_->functions[place.function];
        TreeLabel label{printable(symbol_name(*profile_, place)), function.inlined ? " (inlined)" : ""};
        label.tags += repeats > 1 ? fmt::format(" x {}", repeats) : "";
        if (function.is_mark) {
            return label;
        }
        if (!is_in_own_image(*profile_, {node.owner, node.place})) {
            label.place += "  in " + path(profile_->image_paths[place.image]);
        }
        if (options_->show_addresses) {
            label.details += fmt::format("  {:#x}", function.address);
        }
        if (options_->show_lines && function.entry.file != TextId::none) {
            label.details += fmt::format("  {}:{}", path(function.entry.file), function.entry.number);
        }
        return label;
    }

    const Profile* profile_;
    const ReportOptions* options_;
    Output* output_;
    bool bottom_up_;
    std::optional<std::size_t> screen_width_ = output_->screen_width();
    Count whole_ = profile_->whole();
    std::size_t count_width_ =
        screen_width_ ? std::max<std::size_t>(std::to_string(whole_.samples).size(), bottom_up_ ? 7 : 5) : 9;
    std::size_t room_ = room_for_text();
    FunctionTree tree_;
    std::vector<GroupField> groups_;
    RowComparison comparison_;
    double threshold_;
    Branches branches_;
    ScreenBranches screen_branches_{room_};
};

std::string folded_frame(std::string_view name) {
    return replaced(printable(name.empty() ? "[unknown]" : name), ";", "\\x3b");
}

std::string folded_heading(const Profile& profile, const Grouping& grouping, const FunctionNode& heading) {
    std::vector<std::string> names = stack_heading(profile, grouping, heading.owner, heading.comm);
    std::ranges::transform(names, names.begin(), folded_frame);
    return join(names, ";");
}

/// The format has only counts. Where samples differ in weight, a line gets as many as its weight comes to, in
/// this unit. Otherwise it is 0.
std::uint64_t folded_unit(const Profile& profile, const Query& query) {
    const std::uint32_t event = profile.columns.front().event;
    std::uint64_t shortest = UINT64_MAX;
    std::uint64_t longest = 0;
    bool has_varied = false;
    for (const StoredRecording& recording : profile.session.recordings) {
        for (std::size_t own = 0; own < recording.events.size(); ++own) {
            if (const EventSum& sum = recording.sampled[own];
                recording.event_indexes[own] == event && sum.samples != 0) {
                const std::uint64_t count = recording.events[own].count;
                const std::uint64_t period = count != 0 ? count : sum.weight / sum.samples;
                has_varied |= count == 0;
                shortest = std::min(shortest, period);
                longest = std::max(longest, period);
            }
        }
    }
    if (has_varied || longest > shortest) {
        return shortest;
    }
    return query.latency ? event_count(profile, event) : 0;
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
    const std::uint64_t unit = profile.columns.empty() ? 0 : folded_unit(profile, options.query);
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
            lines[line] += unit != 0 ? node.self.weight : node.self.samples;
        }
        return children_of(tree, id);
    });
    for (const auto& [text, amount] : lines) {
        output.write(text);
        output.write_line(
            fmt::format(" {}", unit == 0 ? amount : std::max<std::uint64_t>((amount + unit / 2) / unit, 1)));
    }
}

}  // namespace op
