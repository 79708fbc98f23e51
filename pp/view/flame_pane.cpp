// A flame graph that hangs from the top, with the costliest callee on the left.
#include "libop/base/encoding.h"
#include "libop/base/text.h"
#include "pp/output/terminal.h"
#include "pp/view/pane.h"

#include <fmt/format.h>

#include <cmath>
#include <ranges>

namespace op {
namespace {

/// A name that is cut must not look like another.
std::string label_for(const std::string& name, std::size_t room) {
    if (room >= 12 || display_width(name) <= room) {
        return shorten_symbol(name, room);
    }
    std::string start;
    for (std::string_view rest = name; display_width(start) + display_width(first_character(rest)) < room;) {
        start += first_character(rest);
        rest.remove_prefix(first_character(rest).size());
    }
    return room > 2 ? start + "~" : "";
}

class FlamePane : public Pane {
public:
    using Pane::Pane;

    void update() override {
        const auto root = path_to(root_);
        const auto cursor = path_to(cursor_);
        shown_ = scene().snapshot;
        root_ = follow(root);
        cursor_ = follow(cursor);
        lay_out();
    }

    void draw(const Screen& screen, Rows rows) override {
        if (width_ != Screen::columns()) {
            lay_out();
        }
        const std::size_t depth = boxes_[position_].depth;
        top_ = std::clamp(top_, depth - std::min(depth, std::max<std::size_t>(rows.count, 1) - 1), depth);
        for (const Box& box : boxes_) {
            if (box.depth >= top_ && box.depth < top_ + rows.count) {
                screen.put(rows.first + box.depth - top_, box.column,
                           "|" + label_for(printable(name_of(box.node)), box.width - 1), style_of(box.node),
                           box.width);
            }
        }
    }

    bool handle(char32_t key) override {
        const Box& box = boxes_[position_];
        if (key == key::enter || (key == key::escape && root_ != 0)) {
            root_ = key == key::enter ? cursor_ : 0;
        } else if (key == key::up || key == U'k') {
            root_ = cursor_ == root_ ? nodes()[root_].parent : root_;
            cursor_ = nodes()[cursor_].parent;
        } else if (key == key::down || key == U'j') {
            const std::vector<std::uint32_t> below = children_of(cursor_, 1);
            cursor_ = below.empty() ? cursor_ : below.front();
        } else if (key == key::left || key == U'h' || key == key::right || key == U'l') {
            const std::size_t next = key == key::left || key == U'h' ? position_ - 1 : position_ + 1;
            cursor_ = next < boxes_.size() && boxes_[next].depth == box.depth ? boxes_[next].node : cursor_;
        } else {
            return false;
        }
        reveal_cursor();
        return true;
    }

    /// From the costliest match down.
    bool find_next() override {
        const std::vector<bool> is_match = matching_nodes();
        const auto rank = [&](std::uint32_t node) { return std::pair(weight_of(node), UINT32_MAX - node); };
        std::uint32_t best = 0;
        std::uint32_t next = 0;
        for (std::uint32_t node = 1; node < is_match.size(); ++node) {
            if (is_match[node] && weight_of(node) != 0) {
                best = best == 0 || rank(node) > rank(best) ? node : best;
                next =
                    is_match[cursor_] && rank(node) < rank(cursor_) && (next == 0 || rank(node) > rank(next))
                        ? node
                        : next;
            }
        }
        if (best != 0) {
            cursor_ = next != 0 ? next : best;
            root_ = 0;
            reveal_cursor();
        }
        return best != 0;
    }

    [[nodiscard]] std::string title() const override {
        return root_ == 0 ? "Flame graph" : "Flame graph, zoomed";
    }
    [[nodiscard]] std::string_view own_keys() const override { return "Enter zoom"; }
    [[nodiscard]] std::string detail() const override {
        const std::optional<FunctionKey> key = function();
        return printable(fmt::format("{} {}{}", trim(share_cell(weight_of(cursor_), weight_of(0))),
                                     name_of(cursor_), key ? " in " + key->image : ""));
    }
    [[nodiscard]] std::optional<FunctionKey> function() const override {
        const PlaceId place = nodes()[cursor_].function;
        return place != PlaceId::none
                   ? std::optional(FunctionKey::of(shown_->profile, shown_->profile.places[place]))
                   : std::nullopt;
    }

private:
    struct Box {
        std::uint32_t node = 0;
        std::size_t depth = 0;
        double start = 0;
        std::size_t column = 0;
        std::size_t width = 0;
    };

    [[nodiscard]] const std::vector<StackTree::Node>& nodes() const { return shown_->tree.nodes(); }
    [[nodiscard]] std::uint64_t weight_of(std::uint32_t node) const { return scene().costs.nodes[node]; }
    [[nodiscard]] std::string_view name_of(std::uint32_t node) const {
        return shown_->tree.name_of(shown_->profile, node);
    }

    [[nodiscard]] std::vector<std::uint32_t> children_of(std::uint32_t node, std::uint64_t least) const {
        std::vector<std::uint32_t> children;
        for (std::uint32_t child = nodes()[node].first_child; child != 0;
             child = nodes()[child].next_sibling) {
            if (weight_of(child) >= least) {
                children.push_back(child);
            }
        }
        std::ranges::stable_sort(children, std::greater(),
                                 [this](std::uint32_t child) { return weight_of(child); });
        return children;
    }

    /// A name, and the address that tells functions of that name apart.
    using Step = std::pair<std::string, std::uint64_t>;

    [[nodiscard]] Step step_to(std::uint32_t node) const {
        const Profile& profile = shown_->profile;
        return {std::string(name_of(node)),
                profile.functions[profile.places[nodes()[node].function].function].address};
    }

    /// Innermost first.
    [[nodiscard]] std::vector<Step> path_to(std::uint32_t node) const {
        std::vector<Step> steps;
        for (; node != 0; node = nodes()[node].parent) {
            steps.push_back(step_to(node));
        }
        return steps;
    }

    /// As far as it still goes.
    [[nodiscard]] std::uint32_t follow(const std::vector<Step>& path) const {
        std::uint32_t node = 0;
        for (const Step& step : std::views::reverse(path)) {
            std::uint32_t next = 0;
            for (const std::uint32_t child : children_of(node, 1)) {
                next = name_of(child) == step.first && (next == 0 || step_to(child) == step) ? child : next;
            }
            if (next == 0) {
                break;
            }
            node = next;
        }
        return node;
    }

    /// Row by row. A cursor that is too narrow to see moves up to a box that is not.
    void lay_out() {
        width_ = Screen::columns();
        const double scale =
            static_cast<double>(width_) / static_cast<double>(std::max<std::uint64_t>(weight_of(root_), 1));
        boxes_ = {{root_, 0, 0, 0, width_}};
        for (std::size_t index = 0; index < boxes_.size(); ++index) {
            const Box parent = boxes_[index];
            double start = parent.start;
            for (const std::uint32_t child : children_of(parent.node, weight_of(root_) / width_ + 1)) {
                const double end = start + scale * static_cast<double>(weight_of(child));
                const auto column = static_cast<std::size_t>(std::lround(start));
                boxes_.push_back(
                    {child, parent.depth + 1, start, column,
                     std::max<std::size_t>(static_cast<std::size_t>(std::lround(end)) - column, 1)});
                start = end;
            }
        }
        while (!has_box(cursor_)) {
            cursor_ = cursor_ != 0 ? nodes()[cursor_].parent : root_;
        }
        position_ = static_cast<std::size_t>(std::ranges::find(boxes_, cursor_, &Box::node) - boxes_.begin());
    }

    [[nodiscard]] bool has_box(std::uint32_t node) const {
        return std::ranges::count(boxes_, node, &Box::node) != 0;
    }

    /// Zooms in until it has a box.
    void reveal_cursor() {
        const std::uint32_t wanted = cursor_;
        lay_out();
        if (cursor_ != wanted) {
            for (root_ = cursor_ = wanted;
                 weight_of(nodes()[root_].parent) < weight_of(wanted) * width_ / 8 && root_ != 0;) {
                root_ = nodes()[root_].parent;
            }
            lay_out();
        }
    }

    [[nodiscard]] std::vector<bool> matching_nodes() const {
        std::vector<bool> by_place{false};
        for (const Place& place : shown_->profile.places) {
            by_place.push_back(scene().matches(symbol_name(shown_->profile, place)));
        }
        std::vector<bool> by_node{false};
        for (std::uint32_t node = 1; node < nodes().size(); ++node) {
            const PlaceId place = nodes()[node].function;
            by_node.push_back(place != PlaceId::none ? by_place[number_of(place)]
                                                     : scene().matches(name_of(node)));
        }
        return by_node;
    }

    [[nodiscard]] Style style_of(std::uint32_t node) const {
        if (node == cursor_ || scene().matches(name_of(node))) {
            return node == cursor_ ? Style::selected : Style::match;
        }
        const Profile& profile = shown_->profile;
        const PlaceId place = nodes()[node].function;
        const ImageKind kind = profile.session.images[profile.places[place].image].kind;
        if (place == PlaceId::none || kind == ImageKind::kernel) {
            return place == PlaceId::none ? Style::process : Style::kernel;
        }
        return kind == ImageKind::source || kind == ImageKind::anonymous ? Style::runtime : Style::native;
    }

    std::shared_ptr<const Snapshot> shown_;
    std::uint32_t root_ = 0;
    std::uint32_t cursor_ = 0;
    std::vector<Box> boxes_;
    std::size_t position_ = 0;  ///< The cursor's, in `boxes_`.
    std::size_t width_ = 0;
    std::size_t top_ = 0;
};

}  // namespace

std::unique_ptr<Pane> make_flame_pane(const Scene& scene) {
    return std::make_unique<FlamePane>(scene);
}

}  // namespace op
