// Walks a tree without recursion, since stacks and families of tasks can be of any depth.
#pragma once

#include <utility>
#include <vector>

namespace op {

/// Depth first. `visit(node, depth, is_last_sibling)` returns the node's children. The roots have depth 0.
template <class Node, class Visit>
void walk_tree(std::vector<Node> roots, Visit visit) {
    std::vector<std::pair<std::vector<Node>, std::size_t>> levels;
    levels.emplace_back(std::move(roots), 0);
    while (!levels.empty()) {
        if (auto& [siblings, done] = levels.back(); done < siblings.size()) {
            Node& node = siblings[done++];
            levels.emplace_back(visit(node, levels.size() - 1, done == siblings.size()), 0);
        } else {
            levels.pop_back();
        }
    }
}

}  // namespace op
