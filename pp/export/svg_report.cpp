#include "libop/base/text.h"
#include "libop/session/wall_span.h"
#include "pp/export/export_parts.h"
#include "pp/export/exports.h"
#include "pp/export/flame_graph.h"
#include "pp/export/page_stacks.h"
#include "pp/rows/intern.h"
#include "pp/text/text_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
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

class SvgWriter {
public:
    SvgWriter(const Profile& profile, const ReportOptions& options)
        : profile_(&profile),
          options_(&options),
          bottom_up_(options.view() == View::bottom_up),
          stacks_(page_stacks_of(profile, options.query.group_by)),
          commands_(profile, options),
          event_(&profile.session.events[profile.columns.front().event]),
          image_kinds_(code_kinds_of(profile.session)) {}

    void write(Output& output) {
        for (const auto& [key, count] : stacks_.stacks) {
            add_stack(key, count);
        }
        FlameGraph graph{.title = profile_title(profile_->session), .threshold = options_->threshold};
        graph.root_share = percent(profile_->total(), profile_->whole()) / 100;
        graph.box_of = [this](std::uint32_t id) { return box_of(id); };
        graph.subject_of = [this](std::uint32_t id) { return subject_of(id); };
        std::set<const CodeKind*> kinds;
        for (const Node& node : nodes_) {
            graph.nodes.push_back({node.parent, static_cast<double>(node.total.weight)});
            if (percent(node.total, nodes_.front().total) >= narrowest_flame_box / 2) {
                kinds.insert(kind_of(stacks_.functions[node.function]));
            }
        }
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
            if (kinds.contains(&kind)) {
                graph.legend.push_back({colour_of(&kind, 0), std::string(kind.name)});
            }
        }
        write_flame_graph(graph, output);
    }

private:
    struct Node {
        std::uint32_t parent = 0;
        FunctionId function{};
        Count total;
        std::uint64_t own_samples = 0;
    };

    [[nodiscard]] bool is_heading(FunctionId id) const {
        return stacks_.functions[id].role >= PageRole::heading;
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
            node = intern(children_, {node, function}, nodes_, [&] { return Node{node, function}; });
            nodes_[node].total += count;
            if (!command.empty() && is_heading(function)) {
                commands_at_[node].insert(command);
            }
        }
        nodes_[node].own_samples += count.samples;
    }

    [[nodiscard]] FlameSubject subject_of(std::uint32_t id) const {
        const PageFunction& function = stacks_.functions[nodes_[id].function];
        if (function.role == PageRole::program) {
            return {function.name, function.program, true};
        }
        const bool has_image = function.role != PageRole::mark && function.image != ImageId::none;
        return {function.name,
                has_image ? path_label(profile_->session.images[function.image].path, false) : ""};
    }

    [[nodiscard]] FlameBox box_of(std::uint32_t id) const {
        const Node& node = nodes_[id];
        if (id == 0) {
            return {"all", colour_of(nullptr, 1), {cost_text(node.total)}};
        }
        const PageFunction& function = stacks_.functions[node.function];
        const bool is_code = function.is_code();
        const Image& image = profile_->session.images[function.image];
        FlameBox box{function.name, colour_of(kind_of(function), variation_of(function.name))};
        box.tooltip.push_back(
            fmt::format("{}, {:.2f}%", cost_text(node.total), percent(node.total, profile_->whole())));
        if (is_code && !bottom_up_) {
            box.tooltip.push_back(fmt::format("{} of its own", node.own_samples));
        }
        if (is_code) {
            box.tooltip.push_back((function.role == PageRole::inlined ? "inlined in " : "in ") +
                                  path_label(image.path, options_->long_names));
        }
        if (!function.program.empty() && function.program != function.name) {
            box.tooltip.push_back("runs " + function.program);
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
        constexpr std::size_t max_shown = 10;
        for (const std::string_view command : std::views::take(commands, max_shown)) {
            lines.push_back(fmt::format("$ {}", command));
        }
        if (commands.size() > max_shown) {
            lines.push_back(fmt::format("and {} more command lines", commands.size() - max_shown));
        }
    }

    [[nodiscard]] const CodeKind* kind_of(const PageFunction& function) const {
        const auto* kind =
            std::ranges::find(code_kinds, image_kinds_[number_of(function.image)], &CodeKind::name);
        return function.is_code() && kind != code_kinds.end() ? kind : nullptr;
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
    std::vector<Node> nodes_ = std::vector<Node>(1);
    HashMap<KeyPair<std::uint32_t, FunctionId>, std::uint32_t> children_;
    std::map<std::uint32_t, std::set<std::string_view>> commands_at_;  ///< By node.
};

}  // namespace

void write_svg_report(const Profile& profile, const ReportOptions& options, Output& output) {
    SvgWriter(profile, options).write(output);
}

}  // namespace op
