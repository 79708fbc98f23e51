// Compares functions by inclusive cost, which does not change when code is inlined into them or split off.
#pragma once

#include "pp/compare/difference.h"

namespace op {

struct InclusiveChanges {
    std::vector<FunctionChange> functions;
    CostPair changed;  ///< The samples beneath a function that changed, or in one that it was split off from.
    CostPair rest;
};

/// Both profiles must have stacks. Without `inlines`, inlined functions are part of their hosts.
[[nodiscard]] InclusiveChanges compare_inclusive(const Difference& difference, bool inlines);

}  // namespace op
