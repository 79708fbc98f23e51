#include "pp/rows/function_tree.h"

#include "pp/rows/intern.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace op {
namespace {

class FunctionTreeBuilder {
public:
    std::uint32_t heading(OwnerId owner, TextId comm, std::uint32_t column) {
        const FunctionNodeKey key{.owner = owner, .comm = comm, .column = column};
        std::uint32_t& id = headings_[key];
        id = id != 0 ? id : add(key);
        return id;
    }

    std::uint32_t child(std::uint32_t parent, PlaceId place) {
        std::uint32_t& id = children_[{parent, place}];
        id = id != 0 ? id
                     : add({parent, place, tree_[parent].owner, tree_[parent].comm, tree_[parent].column});
        return id;
    }

    FunctionNode& operator[](std::uint32_t id) { return tree_[id]; }

    /// Adds each node's total to those above it.
    FunctionTree finish() {
        for (std::size_t id = tree_.size(); id-- > 1;) {
            tree_[tree_[id].parent].total += tree_[id].total;
        }
        return std::move(tree_);
    }

private:
    std::uint32_t add(const FunctionNodeKey& key) {
        const auto id = static_cast<std::uint32_t>(tree_.size());
        const std::uint32_t sibling = std::exchange(tree_[key.parent].first_child, id);
        tree_.push_back({key, {}, {}, 0, sibling});
        return id;
    }

    FunctionTree tree_ = FunctionTree(1);
    HashMap<FunctionNodeKey, std::uint32_t> headings_;
    HashMap<KeyPair<std::uint32_t, PlaceId>, std::uint32_t> children_;
};

constexpr std::uint32_t no_label = UINT32_MAX;

/// Calls `visit` with each labelled node that has no ancestor with the same label. Summing their totals
/// counts a sample once per label, however deep the recursion. `labels` is indexed by node.
template <class Visit>
void visit_outermost(const FunctionTree& tree, const std::vector<std::uint32_t>& labels, Visit visit) {
    std::vector<std::uint32_t> open(tree.size());  // By label: how many are on the path to this node.
    std::uint32_t id = tree.front().first_child;
    while (id != 0) {
        if (labels[id] != no_label && open[labels[id]]++ == 0) {
            visit(tree[id], labels[id]);
        }
        std::uint32_t next = tree[id].first_child;
        for (; next == 0 && id != 0; id = tree[id].parent) {
            if (labels[id] != no_label) {
                --open[labels[id]];
            }
            next = tree[id].next_sibling;
        }
        id = next;
    }
}

struct TreeFunctions {
    std::vector<Row> rows;              ///< With their own samples.
    std::vector<std::uint32_t> labels;  ///< By node: its position in `rows`.
    HashMap<EntryKey, std::uint32_t> positions;

    /// Adds a row if need be.
    std::uint32_t label_of(OwnerId owner, PlaceId place, const Profile& profile) {
        return intern(positions, {owner, place}, rows,
                      [&] { return Row{owner, place, Counts(profile.columns.size())}; });
    }
};

TreeFunctions functions_in(const FunctionTree& tree, const Profile& profile) {
    TreeFunctions functions;
    for (const FunctionNode& node : tree) {
        const std::uint32_t label =
            node.is_function() ? functions.label_of(node.owner, node.place, profile) : no_label;
        functions.labels.push_back(label);
        if (label != no_label) {
            functions.rows[label].counts[node.column] += node.self;
        }
    }
    return functions;
}

void filter_and_sort(auto& rows, const Profile& profile, const RowOrder& order, double threshold) {
    const Counts totals = profile.column_wholes();
    std::erase_if(rows, [&](const Row& row) {
        return !profile.functions[profile.places[row.place].function].passes_filters() ||
               !reaches(row.counts, totals, threshold);
    });
    const RowComparison comparison(profile, order);
    std::ranges::sort(rows, std::cref(comparison));
}

}  // namespace

FunctionTree top_down_tree(const Profile& profile, const TreeShape& shape) {
    FunctionTreeBuilder tree;
    // By heading and call, so that each call is walked once.
    HashMap<KeyPair<std::uint32_t, CallId>, std::uint32_t> nodes;
    std::vector<CallId> unplaced;
    for (const StackEntry& stack : profile.stacks) {
        const std::uint32_t heading =
            tree.heading(stack.owner, shape.by_comm ? stack.comm : TextId::none, stack.column);
        std::uint32_t node = heading;
        unplaced.clear();
        for (CallId call = stack.innermost; call != CallId::none; call = profile.calls[call].caller) {
            if (const std::uint32_t known = nodes[{heading, call}]; known != 0) {
                node = known;
                break;
            }
            unplaced.push_back(call);
        }
        for (const CallId call : std::views::reverse(unplaced)) {
            const PlaceId place = profile.frames[profile.calls[call].frame].function;
            if (shape.inlined_frames || !profile.functions[profile.places[place].function].inlined) {
                node = tree.child(node, place);
            }
            nodes[{heading, call}] = node;
        }
        tree[node].self += stack.count;
        tree[node].total += stack.count;
    }
    return tree.finish();
}

FunctionTree call_tree_of(const Profile& profile, bool bottom_up) {
    FunctionTree top_down = top_down_tree(profile);
    if (!bottom_up) {
        return top_down;
    }
    FunctionTreeBuilder tree;
    for (const FunctionNode& sampled : top_down) {
        if (sampled.self.samples == 0) {
            continue;
        }
        std::uint32_t node =
            tree.child(tree.heading(sampled.owner, sampled.comm, sampled.column), sampled.place);
        tree[node].self += sampled.self;
        for (std::uint32_t id = sampled.parent; top_down[id].is_function(); id = top_down[id].parent) {
            node = tree.child(node, top_down[id].place);
        }
        tree[node].total += sampled.self;
    }
    return tree.finish();
}

std::vector<std::uint32_t> children_of(const FunctionTree& tree, std::uint32_t parent) {
    std::vector<std::uint32_t> children;
    for (std::uint32_t id = tree[parent].first_child; id != 0; id = tree[id].next_sibling) {
        children.push_back(id);
    }
    return children;
}

std::vector<std::uint32_t> shown_children(const FunctionTree& tree, std::uint32_t parent,
                                          const RowComparison& order, const Count& whole, double threshold) {
    std::vector<std::pair<Row, std::uint32_t>> rows;
    for (const std::uint32_t id : children_of(tree, parent)) {
        if (const FunctionNode& node = tree[id]; percent(node.total, whole) >= threshold) {
            rows.emplace_back(Row{node.owner, node.place, {node.total}}, id);
        }
    }
    std::ranges::sort(rows, std::cref(order), &std::pair<Row, std::uint32_t>::first);
    const auto ids = std::views::values(rows);
    return {ids.begin(), ids.end()};
}

std::vector<InclusiveRow> inclusive_rows(const Profile& profile, const RowOrder& order, double threshold) {
    const FunctionTree tree = top_down_tree(profile);
    const TreeFunctions functions = functions_in(tree, profile);
    std::vector<InclusiveRow> rows;
    rows.reserve(functions.rows.size());
    for (const Row& row : functions.rows) {
        rows.push_back({{row.owner, row.place, Counts(row.counts.size())}, row.counts});
    }
    visit_outermost(tree, functions.labels, [&](const FunctionNode& node, std::uint32_t label) {
        rows[label].counts[node.column] += node.total;
    });
    filter_and_sort(rows, profile, order, threshold);
    return rows;
}

CallGraph call_graph_of(const Profile& profile) {
    const FunctionTree tree = top_down_tree(profile, {.inlined_frames = false});
    TreeFunctions functions = functions_in(tree, profile);
    CallGraph graph;
    HashMap<KeyPair<std::uint32_t>, std::uint32_t> arcs;
    const auto arc_between = [&](std::uint32_t caller, std::uint32_t callee) {
        return intern(arcs, {caller, callee}, graph.arcs,
                      [&] { return Arc{caller, callee, Counts(profile.columns.size())}; });
    };
    std::vector<std::uint32_t> labels(tree.size(), no_label);
    for (std::size_t id = 1; id < tree.size(); ++id) {
        if (const std::uint32_t caller = functions.labels[tree[id].parent]; caller != no_label) {
            labels[id] = arc_between(caller, functions.labels[id]);
        }
    }
    visit_outermost(tree, labels, [&](const FunctionNode& node, std::uint32_t label) {
        graph.arcs[label].counts[node.column] += node.total;
    });
    const auto function_at = [&](const EntryKey& end) {
        return functions.label_of(end.owner, end.place, profile);
    };
    for (const ArcEntry& arc : profile.arcs) {
        graph.arcs[arc_between(function_at(arc.caller), function_at(arc.callee))].counts[arc.callee.column] +=
            arc.count;
    }
    graph.functions = std::move(functions.rows);
    return graph;
}

std::vector<CallGraphBlock> blocks_of(const CallGraph& graph, const Profile& profile,
                                      const ReportOptions& options) {
    std::vector<CallGraphBlock> blocks;
    std::ranges::transform(graph.functions, std::back_inserter(blocks),
                           [](const Row& row) { return CallGraphBlock{row}; });
    for (const Arc& arc : graph.arcs) {
        CallGraphBlock& caller = blocks[arc.caller];
        CallGraphBlock& callee = blocks[arc.callee];
        callee.callers.push_back({caller.owner, caller.place, arc.counts});
        caller.callees.push_back({callee.owner, callee.place, arc.counts});
    }
    filter_and_sort(blocks, profile, options.order, options.threshold);
    const RowComparison largest_first(profile, {});
    for (CallGraphBlock& block : blocks) {
        std::ranges::sort(block.callers, std::cref(largest_first));
        std::ranges::sort(block.callees, std::cref(largest_first));
    }
    return blocks;
}

}  // namespace op
