#include "pp/view/stack_tree.h"

#include "libop/base/hash_map.h"
#include "pp/export/page_programs.h"

#include <ranges>
#include <utility>

namespace op {
namespace {

using NumberPair = std::array<std::uint64_t, 1>;

NumberPair pair_of(std::uint32_t first, std::uint32_t second) {
    return {std::uint64_t{first} << 32U | second};
}

}  // namespace

StackTree::StackTree(const Profile& profile) {
    std::map<std::string_view, std::uint32_t> processes;
    HashMap<NumberPair, std::uint32_t> by_call;  // And by process, so that each is walked once.
    HashMap<NumberPair, std::uint32_t> children;
    std::vector<CallId> unplaced;
    const ProgramNames programs(profile);
    for (const StackEntry& stack : profile.stacks) {
        const Owner& owner = profile.owners[stack.owner];
        const std::string_view program = owner.process == TaskId::none ? programs.of(stack).name : "";
        const std::string_view name =
            program.empty() ? std::string_view(profile.process_names[owner.process]) : program;
        std::uint32_t& process = processes[name];
        if (process == 0) {
            process = add(0, PlaceId::none);
            process_names_[process] = name;
        }
        std::uint32_t node = process;
        unplaced.clear();
        for (CallId call = stack.innermost; call != CallId::none && node == process;
             call = profile.calls[call].caller) {
            if (const auto known = by_call.find(pair_of(process, number_of(call))); known != by_call.end()) {
                node = known->second;
            } else {
                unplaced.push_back(call);
            }
        }
        for (const CallId call : std::views::reverse(unplaced)) {
            const PlaceId function = profile.frames[profile.calls[call].frame].function;
            std::uint32_t& child = children[pair_of(node, number_of(function))];
            node = child = child != 0 ? child : add(node, function);
            by_call[pair_of(process, number_of(call))] = node;
        }
        leaves_.push_back({node, stack.column, owner.task, stack.count});
    }
    mark_outermost(profile.places.id_limit());
}

std::uint32_t StackTree::add(std::uint32_t parent, PlaceId function) {
    const auto id = static_cast<std::uint32_t>(nodes_.size());
    const std::uint32_t sibling = std::exchange(nodes_[parent].first_child, id);
    nodes_.push_back({parent, function, 0, sibling});
    return id;
}

void StackTree::mark_outermost(std::size_t place_count) {
    // How many of each are on the way to the node.
    std::vector<std::uint32_t> functions(place_count);
    HashMap<NumberPair, std::uint32_t> calls;
    const auto call_of = [&](const Node& node) {
        return pair_of(number_of(nodes_[node.parent].function), number_of(node.function));
    };
    for (std::uint32_t id = nodes_.front().first_child; id != 0;) {
        Node& node = nodes_[id];
        node.is_outermost = functions[number_of(node.function)]++ == 0;
        node.is_outermost_call = calls[call_of(node)]++ == 0;
        std::uint32_t next = node.first_child;
        for (; next == 0 && id != 0; id = nodes_[id].parent) {
            --functions[number_of(nodes_[id].function)];
            --calls[call_of(nodes_[id])];
            next = nodes_[id].next_sibling;
        }
        id = next;
    }
}

std::string_view StackTree::name_of(const Profile& profile, std::uint32_t node) const {
    if (const PlaceId function = nodes_[node].function; function != PlaceId::none) {
        return symbol_name(profile, profile.places[function]);
    }
    return node == 0 ? std::string_view("all") : process_names_.at(node);
}

Costs StackTree::costs(const Profile& profile, const Choice& choice) const {
    std::vector<bool> is_chosen_image(profile.session.images.id_limit(), choice.image.empty());
    for (const Image& image : profile.session.images) {
        is_chosen_image[number_of(image.id)] = choice.image.empty() || image.path == choice.image;
    }
    Costs costs{.nodes = std::vector<std::uint64_t>(nodes_.size()),
                .self = std::vector<std::uint64_t>(profile.places.id_limit()),
                .total = std::vector<std::uint64_t>(profile.places.id_limit()),
                .tasks = std::vector<std::uint64_t>(profile.session.tasks.id_limit())};
    for (const Leaf& leaf : leaves_) {
        const PlaceId function = nodes_[leaf.node].function;
        if (leaf.column != choice.column || !is_chosen_image[number_of(profile.places[function].image)]) {
            continue;
        }
        costs.tasks[number_of(leaf.task)] += leaf.count.weight;
        if (choice.has(leaf.task)) {
            costs.whole += leaf.count;
            costs.nodes[leaf.node] += leaf.count.weight;
            costs.self[number_of(function)] += leaf.count.weight;
        }
    }
    for (std::size_t id = nodes_.size(); id-- > 1;) {
        const Node& node = nodes_[id];
        costs.nodes[node.parent] += costs.nodes[id];
        costs.total[number_of(node.function)] += node.is_outermost ? costs.nodes[id] : 0;
    }
    return costs;
}

}  // namespace op
