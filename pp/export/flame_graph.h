// Draws a tree of weighted boxes as an SVG file. It knows nothing of profiles.
#pragma once

#include "pp/output/output.h"

#include <cstdint>
#include <functional>
#include <vector>

namespace op {

/// A box with less than this share of the whole, in percent, is too narrow to be drawn.
constexpr double narrowest_flame_box = 0.02;

struct FlameNode {
    std::uint32_t parent = 0;  ///< A position in FlameGraph::nodes.
    double weight = 0;         ///< At least the sum of its children's.
};

/// Its texts, like those of the graph, may hold any bytes.
struct FlameBox {
    std::string name;
    std::string colour;
    std::vector<std::string> tooltip;  ///< The lines beneath the name.
};

/// What a search finds a node by.
struct FlameSubject {
    std::string name;
    std::string file;  ///< The base name of its image, or of its program.
    bool is_program = false;

    friend auto operator<=>(const FlameSubject&, const FlameSubject&) = default;
};

struct LegendEntry {
    std::string colour;
    std::string text;
};

struct FlameGraph {
    std::string title;
    std::vector<std::string> notes;  ///< Beneath the title.
    std::vector<LegendEntry> legend;
    std::vector<FlameNode> nodes;  ///< Parents come first. The root has the whole width.
    std::function<FlameBox(std::uint32_t)> box_of;
    std::function<FlameSubject(std::uint32_t)> subject_of;  ///< If null, a node has only its box's name.
    double threshold = 0;   ///< In percent. Smaller siblings share one grey box.
    double root_share = 1;  ///< The root's fraction of the total that percentages refer to.
};

/// "#rrggbb", from degrees and two percentages. Boxes have dark text, so they need a lightness of 60 or more.
[[nodiscard]] std::string hsl_colour(double hue, double saturation, double lightness);

/// The root is at the top, and the heaviest of siblings on the left.
void write_flame_graph(const FlameGraph& graph, Output& output);

}  // namespace op
