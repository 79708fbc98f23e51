#include "libop/base/hash_map.h"
#include "libop/base/text.h"
#include "libop/session/wall_span.h"
#include "pp/export/export_parts.h"
#include "pp/export/exports.h"
#include "pp/export/flame_graph.h"
#include "pp/export/page_stacks.h"
#include "pp/text/text_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

namespace op {
namespace {

struct CodeKind {
    std::string_view name;
    double hue = 0;
};

// The colours are those of Palette in page/parts.js.
constexpr std::array<CodeKind, 4> code_kinds{
    {{"program", 30}, {"library", 205}, {"kernel", 140}, {"generated", 280}}};

/// Grey for no kind. `variation` is from -1 to 1.
std::string colour_of(const CodeKind* kind, double variation) {
    return kind == nullptr ? hsl_colour(220, 9, 80 + 3 * variation)
                           : hsl_colour(kind->hue + 13 * variation, 78, 76 + 3 * std::sin(40 * variation));
}

double variation_of(std::string_view name) {
    unsigned hash = 0;
    for (const char letter : name) {
        hash = (hash * 31 + static_cast<unsigned char>(letter)) % 2003;
    }
    return hash / 1001.0 - 1;
}

std::string weight_text(std::uint64_t weight, const std::string& unit) {
    if (unit != "ns") {
        return fmt::format("{} {}", weight, unit);
    }
    const auto time = static_cast<double>(weight);
    return weight < second ? fmt::format("{:.4g} ms", time / millisecond)
                           : fmt::format("{:.2f} s", time / second);
}

class FlameBuilder {
public:
    FlameBuilder(const Profile& profile, const ReportOptions& options, View view)
        : profile_(&profile),
          options_(&options),
          bottom_up_(view == View::bottom_up),
          stacks_(page_stacks_of(profile, options.query.group_by)),
          commands_(profile, options),
          event_(&profile.session.events[profile.columns.front().event]),
          image_kinds_(code_kinds_of(profile.session)) {}

    FlameGraph build() {
        for (const auto& [key, count] : stacks_.stacks) {
            add_stack(key, count);
        }
        FlameGraph graph{.title = profile_title(profile_->session), .threshold = options_->threshold};
        graph.root_share = percent(profile_->total(), profile_->whole()) / 100;
        add_boxes(graph);
        graph.notes.push_back(fmt::format("{}: {}. {}", event_label(*profile_, profile_->columns.front()),
                                          cost_text(nodes_.front().total),
                                          bottom_up_ ? "Beneath each function are its callers."
                                                     : "Beneath each function is what it called."));
        if (const std::optional<UsedSpan>& span = profile_->session.span) {
            graph.notes.push_back("Time span: " + used_span_text(*span));
        }
        if (const std::string summary = filter_summary(*profile_); !summary.empty()) {
            graph.notes.push_back("Selection: " + summary);
        }
        for (const Warning& warning : profile_->session.warnings) {
            graph.notes.push_back("Warning: " + warning.message);
        }
        for (const CodeKind& kind : code_kinds) {
            if (kinds_.contains(&kind)) {
                graph.legend.push_back({colour_of(&kind, 0), std::string(kind.name)});
            }
        }
        return graph;
    }

private:
    struct NodeKey {
        std::uint32_t parent = 0;
        FunctionId function{};

        friend bool operator==(const NodeKey&, const NodeKey&) = default;
    };

    struct Node : NodeKey {
        Count total;
        std::uint64_t own_samples = 0;
    };

    [[nodiscard]] bool is_heading(FunctionId id) const {
        return stacks_.functions[id].role == PageRole::heading;
    }

    /// In the order in which they are drawn.
    [[nodiscard]] std::vector<FunctionId> functions_of(CallId innermost) const {
        std::vector<FunctionId> path;
        for (CallId call = innermost; call != CallId::none; call = stacks_.calls[call].caller) {
            path.push_back(stacks_.frames[stacks_.calls[call].frame].function);
        }
        const bool grouped = options_->query.group_by.any();
        if (options_->query.merge.applications && !grouped) {
            path.pop_back();
        }
        if (!bottom_up_ || grouped) {
            std::ranges::reverse(path);
        }
        if (bottom_up_ && grouped) {
            std::reverse(std::ranges::find_if_not(path, [&](FunctionId id) { return is_heading(id); }),
                         path.end());
        }
        return path;
    }

    void add_stack(const PageStackKey& key, const Count& count) {
        const std::string& command = commands_.of({.task = key.task});
        std::uint32_t node = 0;
        nodes_[node].total += count;
        for (const FunctionId function : functions_of(key.innermost)) {
            std::uint32_t& child = children_[{node, function}];
            if (child == 0) {
                child = static_cast<std::uint32_t>(nodes_.size());
                nodes_.push_back({{node, function}});
            }
            node = child;
            nodes_[node].total += count;
            if (!command.empty() && is_heading(function)) {
                commands_at_[node].insert(command);
            }
        }
        nodes_[node].own_samples += count.samples;
    }

    /// Of the boxes that are too narrow to draw, only the outermost are needed, and only their weights.
    void add_boxes(FlameGraph& graph) {
        const Count& whole = nodes_.front().total;
        const auto is_seen = [&](const Node& node) {
            return percent(node.total, whole) >= narrowest_flame_box / 2;
        };
        graph.boxes.push_back(
            {0, "all", static_cast<double>(whole.weight), colour_of(nullptr, 1), {cost_text(whole)}});
        std::vector<std::uint32_t> positions(nodes_.size());
        for (std::uint32_t id = 1; id < nodes_.size(); ++id) {
            const Node& node = nodes_[id];
            if (is_seen(nodes_[node.parent])) {
                positions[id] = static_cast<std::uint32_t>(graph.boxes.size());
                FlameBox box = is_seen(node) ? box_of(id) : FlameBox{};
                box.parent = positions[node.parent];
                box.weight = static_cast<double>(node.total.weight);
                graph.boxes.push_back(std::move(box));
            }
        }
    }

    FlameBox box_of(std::uint32_t id) {
        const Node& node = nodes_[id];
        const PageFunction& function = stacks_.functions[node.function];
        const bool is_code = function.role == PageRole::code || function.role == PageRole::inlined;
        const Image& image = profile_->session.images[function.image];
        const CodeKind* kind = is_code ? kind_of(function.image) : nullptr;
        kinds_.insert(kind);
        FlameBox box{.name = function.name, .colour = colour_of(kind, variation_of(function.name))};
        box.tooltip.push_back(
            fmt::format("{}, {:.2f}%", cost_text(node.total), percent(node.total, profile_->whole())));
        if (is_code && !bottom_up_) {
            box.tooltip.push_back(fmt::format("{} of its own", node.own_samples));
        }
        if (is_code) {
            box.tooltip.push_back((function.role == PageRole::inlined ? "inlined in " : "in ") +
                                  path_label(image.path, options_->long_names));
        }
        if (function.entry.file != TextId::none) {
            box.tooltip.push_back(
                fmt::format("{}:{}", path_label(profile_->texts[function.entry.file], options_->long_names),
                            function.entry.number));
        }
        if (const auto found = commands_at_.find(id); found != commands_at_.end()) {
            add_commands(found->second, box.tooltip);
        }
        return box;
    }

    static void add_commands(const std::set<std::string_view>& commands, std::vector<std::string>& lines) {
        constexpr std::size_t max_value = 10;
        const std::size_t shown = std::min(max_value, commands.size());
        std::transform(commands.begin(), std::next(commands.begin(), static_cast<std::ptrdiff_t>(shown)),
                       std::back_inserter(lines),
                       [](std::string_view command) { return fmt::format("$ {}", command); });
        if (shown < commands.size()) {
            lines.push_back(fmt::format("and {} more command lines", commands.size() - shown));
        }
    }

    [[nodiscard]] const CodeKind* kind_of(ImageId image) const {
        const auto* kind = std::ranges::find(code_kinds, image_kinds_[number_of(image)], &CodeKind::name);
        return kind == code_kinds.end() ? nullptr : kind;
    }

    [[nodiscard]] std::string cost_text(const Count& count) const {
        return fmt::format("{} sample{}, {}", count.samples, count.samples == 1 ? "" : "s",
                           weight_text(count.weight, event_->unit));
    }

    const Profile* profile_;
    const ReportOptions* options_;
    bool bottom_up_;
    PageStacks stacks_;
    ExportedCommandLines commands_;
    const EventInfo* event_;
    std::vector<std::string_view> image_kinds_;
    std::set<const CodeKind*> kinds_;  ///< Those of the boxes.
    std::vector<Node> nodes_ = std::vector<Node>(1);
    HashMap<NodeKey, std::uint32_t> children_;
    std::map<std::uint32_t, std::set<std::string_view>> commands_at_;  ///< By node.
};

}  // namespace

void write_svg_report(const Profile& profile, const ReportOptions& options, View view, Output& output) {
    write_flame_graph(FlameBuilder(profile, options, view).build(), output);
}

}  // namespace op
