#include "libop/session/wall_span.h"
#include "pp/compare/comparability.h"
#include "pp/diff/diff_report.h"
#include "pp/export/flame_graph.h"
#include "pp/rows/intern.h"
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

struct DiffNode {
    std::uint32_t parent = 0;
    OwnerId owner{};  ///< Of a heading.
    PlaceId place{};  ///< Of a function.
    bool is_measured = true;
    CostPair self;
    CostPair total;
};

/// The stacks of both sides in one tree, with a heading for each program. Parents come first.
std::vector<DiffNode> merge_stacks(const Difference& difference, bool with_callers) {
    std::vector<DiffNode> nodes(1);
    HashMap<OwnerId, std::uint32_t> headings;
    HashMap<KeyPair<std::uint32_t, PlaceId>, std::uint32_t> children;
    const auto node_of = [&](const ComparedSide& side, const StackEntry& stack) {
        const Profile& profile = *side.profile;
        std::vector<PlaceId> path;
        for (CallId call = stack.innermost; call != CallId::none && (with_callers || path.empty());
             call = profile.calls[call].caller) {
            path.push_back(side.shared->of(profile.frames[profile.calls[call].frame].function));
        }
        const OwnerId owner = side.shared->of(stack.owner);
        const bool has_program = profile.owners[stack.owner].application != TextId::none;
        std::uint32_t id =
            has_program ? intern(headings, owner, nodes, [&] { return DiffNode{0, owner}; }) : 0;
        for (const PlaceId place : std::views::reverse(path)) {
            id = intern(children, {id, place}, nodes,
                        [&] { return DiffNode{id, {}, place, difference.is_measured(place)}; });
        }
        return id;
    };
    for (const ComparedSide& side : difference.sides()) {
        for (const StackEntry& stack : side.profile->stacks) {
            std::uint32_t id = node_of(side, stack);
            side.add(nodes[id].self, stack);
            // What only one side sampled must not make its callers seem changed.
            const bool is_in_total = difference.is_in_total(nodes[id].place);
            for (; id != 0; id = nodes[id].parent) {
                if (is_in_total || !nodes[id].is_measured) {
                    side.add(nodes[id].total, stack);
                }
            }
        }
    }
    return nodes;
}

FlameBox box_of(const DiffNode& node, const NoiseModel& model, const Difference& difference,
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
    const std::vector<DiffNode> nodes = merge_stacks(difference, with_callers);
    graph.nodes.resize(nodes.size());
    for (std::size_t id = nodes.size(); id-- > 0;) {
        FlameNode& node = graph.nodes[id];
        node.parent = nodes[id].parent;
        node.weight += std::max(nodes[id].self.before.amount, nodes[id].self.after.amount);
        graph.nodes[node.parent].weight += id != 0 ? node.weight : 0;
    }
    const auto visible = std::ranges::count_if(graph.nodes, [&](const FlameNode& node) {
        return 100 * node.weight >= graph.nodes.front().weight * narrowest_flame_box / 2;
    });
    const NoiseModel model(difference.sources,
                           std::max(difference.functions.size(), static_cast<std::size_t>(visible)));
    graph.box_of = [&](std::uint32_t id) { return box_of(nodes[id], model, difference, options.long_names); };
    write_flame_graph(graph, output);
}

}  // namespace op
