// Decides which lines the text of a family tree has, so that a hundred thousand tasks fit a screen.
#pragma once

#include "pp/profile/family.h"

namespace op {

struct TreeLine {
    enum class Kind : std::uint8_t {
        members,      ///< One task, or similar siblings together.
        pruned,       ///< Siblings below the threshold.
        generations,  ///< The middle of a long chain of only children.
    };

    Kind kind = Kind::members;
    std::vector<const FamilyMember*> members;
    Count own;
    Count total;
    std::size_t depth = 0;
    bool is_last = false;  ///< Among its siblings.
};

/// In the order in which they are printed. `threshold` is in percent of `whole`. With `expand`, each member
/// that reaches it has a line of its own.
[[nodiscard]] std::vector<TreeLine> tree_lines(const Family& family, const Count& whole, double threshold,
                                               bool expand);

}  // namespace op
