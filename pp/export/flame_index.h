// What the script of a flame graph searches. It takes in the nodes that are too narrow to draw, since a
// function that is called from many places may have most of its cost in those.
#pragma once

#include "pp/export/flame_graph.h"

#include <optional>

namespace op {

/// `drawn` has the node of each box in the file, or none for a grey one. flame/flame.js reads the result.
void write_flame_index(const FlameGraph& graph, const std::vector<std::optional<std::uint32_t>>& drawn,
                       Output& output);

}  // namespace op
