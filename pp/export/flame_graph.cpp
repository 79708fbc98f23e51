#include "pp/export/flame_graph.h"

#include "libop/base/encoding.h"
#include "libop/base/text.h"
#include "pp/export/flame_index.h"
#include "pp/output/terminal.h"
#include "pp/output/xml_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

namespace op {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view script =
#include "pp/export/flame.text"
    ""sv;

// In pixels. flame/flame.js lays boxes out again with the same measures.
constexpr double picture_width = 1200;
constexpr double margin = 12;
constexpr double row_height = 18;
constexpr double letter_width = 6.65;
constexpr double padding = 4;
constexpr double full_width = picture_width - 2 * margin;

constexpr std::string_view style = R"(<style>
text { font: 11px "DejaVu Sans Mono", Menlo, Consolas, monospace; fill: #161a23; white-space: pre; }
#title { font-size: 16px; font-weight: bold; }
.note, .legend { fill: #5f697a; }
.box:hover rect { stroke: #1c2230; }
.live .box { cursor: pointer; }
.above { opacity: 0.55; }
.searching .box:not(.match) rect { fill: #eceef2; }
.searching .match rect { stroke: #c2410c; }
.searching .holds:not(.match) rect { stroke: #c2410c; stroke-dasharray: 3 2; }
.searching .box.current rect { stroke: #2563d9; stroke-width: 2; }
</style>)";

struct PlacedBox : FlameBox {
    std::optional<std::uint32_t> node;  ///< Empty if it stands for the siblings that are too narrow.
    double weight = 0;
    double start = 0;  ///< The weight to its left.
    std::size_t depth = 0;
};

/// Row by row.
std::vector<PlacedBox> lay_out(const FlameGraph& graph) {
    const double whole = graph.nodes.front().weight;
    if (whole <= 0) {
        return {};
    }
    const double min_percent = std::max(graph.threshold, narrowest_flame_box * graph.root_share);
    const auto percent_of = [&](double weight) { return 100 * weight / whole * graph.root_share; };
    struct Children {
        std::vector<PlacedBox> boxes;
        std::size_t hidden = 0;
        double hidden_weight = 0;
    };
    std::map<std::uint32_t, Children> children;  // By parent, if that is drawn.
    for (std::uint32_t id = 1; id < graph.nodes.size(); ++id) {
        const auto [parent, weight] = graph.nodes[id];
        if (percent_of(weight) >= min_percent) {
            children[parent].boxes.push_back({graph.box_of(id), id, weight});
        } else if (parent == 0 || percent_of(graph.nodes[parent].weight) >= min_percent) {
            ++children[parent].hidden;
            children[parent].hidden_weight += weight;
        }
    }
    std::vector<PlacedBox> placed{{graph.box_of(0), 0, whole}};
    for (std::size_t next = 0; next < placed.size(); ++next) {  // It grows meanwhile.
        const PlacedBox parent = placed[next];
        auto [boxes, hidden, rest] = parent.node ? std::move(children[*parent.node]) : Children{};
        std::ranges::stable_sort(boxes, [](const PlacedBox& one, const PlacedBox& other) {
            return std::tie(other.weight, one.name) < std::tie(one.weight, other.name);
        });
        if (100 * (rest / whole) >= narrowest_flame_box) {  // A gap would look like the parent's own cost.
            const FlameBox box{fmt::format("{} below {:.4g}%", hidden, min_percent),
                               "#e3e6eb",
                               {fmt::format("{:.2f}% together", 100 * (rest / whole) * graph.root_share)}};
            boxes.push_back({box, std::nullopt, rest});
        }
        for (double start = parent.start; const PlacedBox& box : boxes) {
            placed.push_back({box, box.node, box.weight, start, parent.depth + 1});
            start += box.weight;
        }
    }
    return placed;
}

std::size_t letters_in(double width) {
    return static_cast<std::size_t>(std::max(0.0, width / letter_width));
}

std::string text_element(std::string_view attribute, double x, double y, std::string_view text) {
    return fmt::format(R"(<text {} x="{:g}" y="{:g}">{}</text>)", attribute, x, y, xml_escaped(text)) + "\n";
}

/// A narrow box has no room for both ends of a name, so it keeps the start.
std::string cut_symbol(const std::string& name, std::size_t room) {
    constexpr std::size_t room_for_both_ends = 32;
    std::string text = shorten_symbol(name, std::max(room, room_for_both_ends));
    if (display_width(text) <= room) {
        return text;
    }
    while (display_width(text) >= room) {
        text.resize(character_start(text, text.size() - 1));
    }
    return text + "\u2026";
}

/// Adds its height to `y`.
std::string heading_of(const FlameGraph& graph, double& y) {
    constexpr std::size_t title_room = 76;  // The script's controls are to its right.
    y += 28;
    std::string text = text_element(R"(id="title")", margin, y, shorten(printable(graph.title), title_room));
    y += 4;
    for (const std::string& note : graph.notes) {
        for (const std::string& line : wrap_words(printable(note), letters_in(full_width))) {
            y += 15;
            text += text_element(R"(class="note")", margin, y, line);
        }
    }
    y += graph.legend.empty() ? 0 : 20;
    double x = margin;
    for (const LegendEntry& entry : graph.legend) {
        text += fmt::format(R"(<rect x="{:g}" y="{:g}" width="11" height="11" rx="2" fill="{}"/>)", x, y - 9,
                            xml_escaped(entry.colour));
        text += text_element(R"(class="legend")", x + 16, y, entry.text);
        x += 34 + letter_width * static_cast<double>(display_width(printable(entry.text)));
    }
    y += 10;
    return text;
}

void write_box(const PlacedBox& box, double whole, double top, Output& output) {
    const double x = margin + full_width * (box.start / whole);
    const double y = top + row_height * static_cast<double>(box.depth);
    const double width = full_width * (box.weight / whole);
    std::string tooltip = xml_escaped(box.name);
    for (const std::string& line : box.tooltip) {
        tooltip += "\n" + xml_escaped(line);
    }
    output.write(fmt::format(R"(<g class="box{}" data-span="{:.9g} {:.9g} {}"><title>{}</title>)",
                             box.node ? "" : " rest", box.start / whole, box.weight / whole, box.depth,
                             tooltip));
    output.write(fmt::format(R"(<rect x="{:.2f}" y="{}" width="{:.2f}" height="17" rx="2" fill="{}"/>)", x, y,
                             width - std::min(1.0, width / 4), xml_escaped(box.colour)));
    if (const std::size_t room = letters_in(width - 2 * padding); room >= 3) {
        output.write(fmt::format(R"(<text x="{:.2f}" y="{}">{}</text>)", x + padding, y + 12.5,
                                 xml_escaped(cut_symbol(printable(box.name), room))));
    }
    output.write_line("</g>");
}

}  // namespace

std::string hsl_colour(double hue, double saturation, double lightness) {
    const double light = lightness / 100;
    const double reach = saturation / 100 * std::min(light, 1 - light);
    std::string colour = "#";
    for (const double shift : {0, 8, 4}) {
        const double sector = std::fmod(shift + 12 + hue / 30, 12);
        const double level = light - reach * std::clamp(std::min(sector - 3, 9 - sector), -1.0, 1.0);
        colour += fmt::format("{:02x}", std::lround(255 * level));
    }
    return colour;
}

void write_flame_graph(const FlameGraph& graph, Output& output) {
    const std::vector<PlacedBox> boxes = lay_out(graph);
    double top = 0;
    const std::string heading = heading_of(graph, top);
    const std::size_t rows = boxes.empty() ? 0 : boxes.back().depth + 1;
    output.write_line(R"(<?xml version="1.0" encoding="UTF-8"?>)");
    output.write_line(fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" aria-labelledby="title">)",
        picture_width, top + row_height * static_cast<double>(rows) + margin));
    output.write_line(style);
    output.write_line(R"(<rect width="100%" height="100%" fill="#fff"/>)");
    output.write(heading);
    std::vector<std::optional<std::uint32_t>> drawn;
    drawn.reserve(boxes.size());
    for (const PlacedBox& box : boxes) {
        write_box(box, boxes.front().weight, top, output);
        drawn.push_back(box.node);
    }
    write_flame_index(graph, drawn, output);
    output.write_line("<script><![CDATA[");
    output.write(script);
    output.write_line("]]></script>\n</svg>");
}

}  // namespace op
