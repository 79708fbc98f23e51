#include "pp/rows/function_tree.h"

#include "libop/base/hash_map.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace op {
namespace {

struct NumberPair {
    std::uint32_t first = 0;
    std::uint32_t second = 0;

    friend bool operator==(const NumberPair&, const NumberPair&) = default;
};

class FunctionTreeBuilder {
public:
    std::uint32_t heading(OwnerId owner, TextId comm, std::uint32_t column) {
        const FunctionNodeKey key{.owner = owner, .comm = comm, .column = column};
        std::uint32_t& id = headings_[key];
        id = id != 0 ? id : add(key);
        return id;
    }

    std::uint32_t child(std::uint32_t parent, PlaceId place) {
        std::uint32_t& id = children_[{parent, number_of(place)}];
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
    HashMap<NumberPair, std::uint32_t> children_;
};

/// Gives each distinct key a number, from 0 up.
class Numbering {
public:
    std::uint32_t operator()(const NumberPair& key) {
        std::uint32_t& successor = numbers_[key];
        successor = successor != 0 ? successor : static_cast<std::uint32_t>(numbers_.size());
        return successor - 1;
    }

private:
    HashMap<NumberPair, std::uint32_t> numbers_;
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
    Numbering numbering;

    /// Adds a row if need be.
    std::uint32_t label_of(OwnerId owner, PlaceId place, const Profile& profile) {
        const std::uint32_t label = numbering({number_of(owner), number_of(place)});
        if (label == rows.size()) {
            rows.push_back({owner, place, Counts(profile.columns.size())});
        }
        return label;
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

}  // namespace

FunctionTree top_down_tree(const Profile& profile, const TreeShape& shape) {
    FunctionTreeBuilder tree;
    HashMap<NumberPair, std::uint32_t> nodes;  // By heading and call, so that each call is walked once.
    std::vector<CallId> unplaced;
    for (const StackEntry& stack : profile.stacks) {
        const std::uint32_t heading =
            tree.heading(stack.owner, shape.by_comm ? stack.comm : TextId::none, stack.column);
        std::uint32_t node = heading;
        unplaced.clear();
        for (CallId call = stack.innermost; call != CallId::none; call = profile.calls[call].caller) {
            if (const std::uint32_t known = nodes[{heading, number_of(call)}]; known != 0) {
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
            nodes[{heading, number_of(call)}] = node;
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

std::vector<InclusiveRow> inclusive_rows(const Profile& profile, const RowOrder& order) {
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
    std::erase_if(rows, [&](const Row& row) {
        return !profile.functions[profile.places[row.place].function].passes_filters();
    });
    const RowComparison comparison(profile, order);
    std::ranges::sort(rows, std::cref(comparison));
    return rows;
}

CallGraph call_graph_of(const Profile& profile) {
    const FunctionTree tree = top_down_tree(profile, {.inlined_frames = false});
    TreeFunctions functions = functions_in(tree, profile);
    CallGraph graph;
    Numbering numbering;
    const auto arc_between = [&](std::uint32_t caller, std::uint32_t callee) {
        const std::uint32_t label = numbering({caller, callee});
        if (label == graph.arcs.size()) {
            graph.arcs.push_back({caller, callee, Counts(profile.columns.size())});
        }
        return label;
    };
    std::vector<std::uint32_t> labels(tree.size(), no_label);
    for (std::size_t id = 1; id < tree.size(); ++id) {
        const std::uint32_t caller = functions.labels[tree[id].parent];
        if (caller == no_label) {
            continue;
        }
        labels[id] = arc_between(caller, functions.labels[id]);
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
    const Counts totals = profile.column_wholes();
    std::erase_if(blocks, [&](const Row& row) {
        return !profile.functions[profile.places[row.place].function].passes_filters() ||
               !reaches(row.counts, totals, options.threshold);
    });
    const RowComparison row_order(profile, options.order);
    const RowComparison largest_first(profile, {});
    std::ranges::sort(blocks, std::cref(row_order));
    for (CallGraphBlock& block : blocks) {
        std::ranges::sort(block.callers, std::cref(largest_first));
        std::ranges::sort(block.callees, std::cref(largest_first));
    }
    return blocks;
}

}  // namespace op
