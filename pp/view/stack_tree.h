// A profile's stacks as one tree, which can be summed again within milliseconds for any task, image or event.
#pragma once

#include "pp/profile/profile.h"

namespace op {

/// The part of a profile that the user has picked.
struct Choice {
    std::uint32_t column = 0;
    std::vector<bool> tasks;  ///< By task id. Empty for all.
    std::string image;        ///< The path of the sampled one. Empty for all.

    [[nodiscard]] bool has(TaskId task) const { return tasks.empty() || tasks[number_of(task)]; }
};

/// Weights, of the samples that were chosen.
struct Costs {
    Count whole;
    std::vector<std::uint64_t> nodes;  ///< With all below each.
    std::vector<std::uint64_t> self;   ///< This and the next: by place.
    std::vector<std::uint64_t> total;
    std::vector<std::uint64_t> tasks;  ///< By task id, whichever tasks are chosen.
};

class StackTree {
public:
    /// Node 0 is the top, with a node for each process name below it. Parents come first.
    struct Node {
        std::uint32_t parent = 0;
        PlaceId function{};  ///< None in those two levels.
        std::uint32_t first_child = 0;
        std::uint32_t next_sibling = 0;
        // So that a recursive function, or a call that recurs, counts each sample once.
        bool is_outermost = false;
        bool is_outermost_call = false;
    };

    /// The query must have asked for stacks, by thread.
    explicit StackTree(const Profile& profile);

    [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
    /// Of a process or a function. It is not yet safe for a terminal.
    [[nodiscard]] std::string_view name_of(const Profile& profile, std::uint32_t node) const;

    [[nodiscard]] Costs costs(const Profile& profile, const Choice& choice) const;

private:
    struct Leaf {
        std::uint32_t node = 0;
        std::uint32_t column = 0;
        TaskId task{};
        Count count;
    };

    std::uint32_t add(std::uint32_t parent, PlaceId function);
    void mark_outermost(std::size_t place_count);

    std::vector<Node> nodes_{1};
    std::vector<Leaf> leaves_;
    std::map<std::uint32_t, std::string> process_names_;  ///< By node.
};

}  // namespace op
