// A profile's stacks summed by function: as a tree, as totals, and as arcs.
#pragma once

#include "pp/rows/rows.h"

namespace op {

struct FunctionNodeKey {
    std::uint32_t parent = 0;
    PlaceId place{};  ///< None in the top node and the headings.
    OwnerId owner{};
    TextId comm{};  ///< With TreeShape::by_comm.
    std::uint32_t column = 0;

    friend bool operator==(const FunctionNodeKey&, const FunctionNodeKey&) = default;
};

struct FunctionNode : FunctionNodeKey {
    Count self;  ///< The samples that fell in it.
    Count total;
    std::uint32_t first_child = 0;  ///< 0 for none.
    std::uint32_t next_sibling = 0;

    [[nodiscard]] bool is_function() const { return place != PlaceId::none; }
};

/// Node 0 is the top. Below it is a heading for each owner and column, and below those are the functions.
/// Parents come first.
using FunctionTree = std::vector<FunctionNode>;

struct TreeShape {
    bool inlined_frames = true;
    bool by_comm = false;
};

[[nodiscard]] FunctionTree top_down_tree(const Profile& profile, const TreeShape& shape = {});

/// A bottom-up tree has the sampled functions at its roots, and callers for children.
[[nodiscard]] FunctionTree call_tree_of(const Profile& profile, bool bottom_up);

[[nodiscard]] std::vector<std::uint32_t> children_of(const FunctionTree& tree, std::uint32_t parent);

/// The children with at least `threshold` percent of `whole`, sorted.
[[nodiscard]] std::vector<std::uint32_t> shown_children(const FunctionTree& tree, std::uint32_t parent,
                                                        const RowComparison& order, const Count& whole,
                                                        double threshold);

/// `counts` has the samples with the function anywhere in their stack.
struct InclusiveRow : Row {
    Counts self;
};

/// One for each owner and function that passes the symbol filters and the threshold.
[[nodiscard]] std::vector<InclusiveRow> inclusive_rows(const Profile& profile, const RowOrder& order,
                                                       double threshold);

struct Arc {
    std::size_t caller = 0;  ///< A position in CallGraph::functions.
    std::size_t callee = 0;
    Counts counts;
};

/// Functions and the calls between them.
struct CallGraph {
    std::vector<Row> functions;  ///< With their own samples.
    std::vector<Arc> arcs;       ///< No two have the same ends.
};

/// An arc counts the samples with it anywhere in their stack. Inlined functions are part of their hosts.
[[nodiscard]] CallGraph call_graph_of(const Profile& profile);

/// A function with its callers and callees, costliest first. Those have the counts of their arcs.
struct CallGraphBlock : Row {
    std::vector<Row> callers;
    std::vector<Row> callees;
};

/// For the functions that pass the symbol filters and the threshold, in the order that was asked for.
[[nodiscard]] std::vector<CallGraphBlock> blocks_of(const CallGraph& graph, const Profile& profile,
                                                    const ReportOptions& options);

}  // namespace op
