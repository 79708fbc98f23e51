#include "pp/diff/diff_flames.h"

#include "libop/base/hash_map.h"
#include "libop/session/wall_span.h"
#include "pp/compare/comparability.h"
#include "pp/export/flame_graph.h"
#include "pp/text/text_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

namespace op {
namespace {

constexpr double hue_of_growth = 4;
constexpr double hue_of_shrinking = 212;

std::string neutral_colour() {
    return hsl_colour(220, 8, 84);
}

/// `strength` is from 0 to 1, which is for code that only one side has.
std::string changed_colour(double hue, double strength) {
    return hsl_colour(hue, 90, 86 - 22 * strength);
}

std::string colour_of(const CostChange& change) {
    if (!change.is_significant()) {
        return neutral_colour();
    }
    return changed_colour(change.verdict == ChangeVerdict::grew ? hue_of_growth : hue_of_shrinking,
                          std::abs(change.change()) / std::max(change.before.amount, change.after.amount));
}

/// The stacks of both sides in one tree, with a heading for each program.
class StackUnion {
public:
    struct NodeKey {
        std::uint32_t parent = 0;
        OwnerId owner{};  ///< Of a heading.
        PlaceId place{};  ///< Of a function.

        friend bool operator==(const NodeKey&, const NodeKey&) = default;
    };

    struct Node : NodeKey {
        CostPair self;
        CostPair total;
        double width = 0;
        bool is_measured = true;
    };

    StackUnion(const Difference& difference, bool with_callers)
        : difference_(&difference), with_callers_(with_callers) {
        for (const ComparedSide& side : difference.sides()) {
            add(side);
        }
        for (Node& node : std::views::reverse(nodes_)) {
            node.width += std::max(node.self.before.amount, node.self.after.amount);
            if (&node != nodes_.data()) {
                nodes_[node.parent].width += node.width;
            }
        }
    }

    /// Parents come first.
    [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }

private:
    std::uint32_t child(const NodeKey& key) {
        std::uint32_t& id = children_[key];
        if (id == 0) {
            id = static_cast<std::uint32_t>(nodes_.size());
            nodes_.push_back(
                {key, {}, {}, 0, key.place == PlaceId::none || difference_->is_measured(key.place)});
        }
        return id;
    }

    void add(const ComparedSide& side) {
        const Profile& profile = *side.profile;
        const Counterparts& shared = *side.shared;
        std::vector<PlaceId> path;
        for (const StackEntry& stack : profile.stacks) {
            path.clear();
            for (CallId call = stack.innermost; call != CallId::none && (with_callers_ || path.empty());
                 call = profile.calls[call].caller) {
                path.push_back(shared.places[number_of(profile.frames[profile.calls[call].frame].function)]);
            }
            const bool has_program = profile.owners[stack.owner].application != TextId::none;
            std::uint32_t id = has_program ? child({.owner = shared.owners[number_of(stack.owner)]}) : 0;
            for (const PlaceId place : std::views::reverse(path)) {
                id = child({.parent = id, .place = place});
            }
            const auto add_to = [&](CostPair& costs) {
                side.runs->add(costs.*side.cost, stack.count, profile.owners[stack.owner]);
            };
            add_to(nodes_[id].self);
            // What only one side sampled must not make its callers seem changed.
            const bool is_in_total = difference_->is_in_total(nodes_[id].place);
            for (; id != 0; id = nodes_[id].parent) {
                if (is_in_total || !nodes_[id].is_measured) {
                    add_to(nodes_[id].total);
                }
            }
        }
    }

    const Difference* difference_;
    bool with_callers_;
    std::vector<Node> nodes_ = std::vector<Node>(1);
    HashMap<NodeKey, std::uint32_t> children_;
};

FlameBox box_of(const StackUnion::Node& node, const NoiseModel& model, const Difference& difference,
                bool long_names) {
    const Profile& profile = difference.comparison.after;
    CostChange change{node.total};
    change.judge(model.noise_of(change), node.is_measured);
    if (node.place == PlaceId::none && node.owner == OwnerId::none) {
        change = difference.measured_total;
    }
    FlameBox box{.name = "all", .colour = colour_of(change)};
    box.tooltip = {fmt::format("old {}, new {}", difference.amount_text(change.before.amount),
                               difference.amount_text(change.after.amount)),
                   difference.describe(change)};
    if (node.place != PlaceId::none) {
        const Place& place = profile.places[node.place];
        box.name = symbol_name(profile, place);
        if (!profile.functions[place.function].is_mark) {
            box.tooltip.push_back(fmt::format("its own: old {}, new {}",
                                              difference.amount_text(node.self.before.amount),
                                              difference.amount_text(node.self.after.amount)));
            box.tooltip.push_back("in " + path_label(profile.session.images[place.image].path, long_names));
        }
    } else if (node.owner != OwnerId::none) {
        box.name = path_label(profile.texts[profile.owners[node.owner].application], long_names);
    }
    if (change.is_significant()) {
        box.name += fmt::format(" ({})", change.relative_text());
    }
    return box;
}

std::vector<std::string> notes_on(const Difference& difference) {
    const Comparison& comparison = difference.comparison;
    std::vector<std::string> notes{
        fmt::format("{}: old {}, new {}; {}. {}", sole_event(comparison.after).name,
                    difference.amount_text(difference.total.before.amount),
                    difference.amount_text(difference.total.after.amount),
                    difference.describe(difference.total), difference.summary()),
        difference.sensitivity(),
        "Each stack is as wide as on its costlier side. Beneath each function is what it called, and its "
        "colour takes that in."};
    for (const auto& [side, profile] :
         {std::pair("Old", &comparison.before), std::pair("New", &comparison.after)}) {
        if (const std::optional<UsedSpan>& span = profile->session.span) {
            notes.push_back(fmt::format("{} time span: {}", side, used_span_text(*span)));
        }
    }
    const auto add = [&](const std::vector<Warning>& warnings, std::string_view where) {
        for (const Warning& warning : warnings) {
            notes.push_back(fmt::format("Warning: {}{}", where, warning.message));
        }
    };
    add(comparison.before.session.warnings, "in the old profile, ");
    add(comparison.after.session.warnings, "in the new profile, ");
    add(comparison.warnings, "");
    return notes;
}

}  // namespace

void write_diff_flames(const Difference& difference, const DiffOptions& diff, const ReportOptions& options,
                       Output& output) {
    FlameGraph graph{.title = fmt::format("From {} to {}", diff.old_name, diff.new_name),
                     .notes = notes_on(difference),
                     .legend = {{changed_colour(hue_of_growth, 1), "new"},
                                {changed_colour(hue_of_growth, 0.4), "grew"},
                                {neutral_colour(), "within noise"},
                                {changed_colour(hue_of_shrinking, 0.4), "shrank"},
                                {changed_colour(hue_of_shrinking, 1), "gone"}},
                     .threshold = options.threshold};
    const bool with_callers =
        has_stacks(difference.comparison.before.session) && has_stacks(difference.comparison.after.session);
    if (!with_callers) {
        graph.notes.emplace_back("Callers are shown only if both profiles have call stacks.");
    }
    const StackUnion tree(difference, with_callers);
    const std::vector<StackUnion::Node>& nodes = tree.nodes();
    const auto is_seen = [&](const StackUnion::Node& node) {
        return 100 * node.width >= nodes.front().width * narrowest_flame_box / 2;
    };
    const NoiseModel model(difference.sources,
                           std::max(difference.functions.size(),
                                    static_cast<std::size_t>(std::ranges::count_if(nodes, is_seen))));
    std::vector<std::uint32_t> positions(nodes.size());
    for (std::size_t id = 0; id < nodes.size(); ++id) {
        const StackUnion::Node& node = nodes[id];
        if (is_seen(nodes[node.parent])) {
            positions[id] = static_cast<std::uint32_t>(graph.boxes.size());
            FlameBox& box = graph.boxes.emplace_back(
                is_seen(node) ? box_of(node, model, difference, options.long_names) : FlameBox{});
            box.parent = positions[node.parent];
            box.weight = node.width;
        }
    }
    write_flame_graph(graph, output);
}

}  // namespace op
