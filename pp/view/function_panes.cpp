// The list of functions, and one function's callers and callees.
#include "libop/base/text.h"
#include "pp/output/terminal.h"
#include "pp/text/text_parts.h"
#include "pp/view/pane.h"

#include <fmt/format.h>

namespace op {
namespace {

/// Its rows are functions, or else headings.
class FunctionRows : public ListPane {
public:
    using ListPane::ListPane;

    [[nodiscard]] std::optional<FunctionKey> function() const override {
        const PlaceId place = selected_ < rows_.size() ? rows_[selected_].place : PlaceId::none;
        return place != PlaceId::none
                   ? std::optional(FunctionKey::of(shown_->profile, shown_->profile.places[place]))
                   : std::nullopt;
    }

    [[nodiscard]] std::string detail() const override {
        const std::optional<FunctionKey> key = function();
        return key ? printable(fmt::format("{} in {}", name_of(rows_[selected_].place), key->image)) : "";
    }

protected:
    struct Row {
        PlaceId place{};
        std::uint64_t first = 0;
        std::uint64_t second = 0;
        std::string_view heading;
    };

    /// Keeps the selection on its function, if the user has chosen one.
    void replace_rows(std::vector<Row> rows) {
        const std::optional<FunctionKey> kept = has_moved_ ? function() : std::nullopt;
        rows_ = std::move(rows);
        shown_ = scene().snapshot;
        const PlaceId place = kept ? scene().find(*kept) : PlaceId::none;
        const auto found = std::ranges::find(rows_, place, &Row::place);
        if (place != PlaceId::none && found != rows_.end() &&
            (selected_ >= size() || rows_[selected_].place != place)) {
            select(static_cast<std::size_t>(found - rows_.begin()));
        }
    }

    [[nodiscard]] bool has_rows() const { return !rows_.empty(); }

    [[nodiscard]] bool is_match(PlaceId place) const {
        return !scene().search.empty() && place != PlaceId::none &&
               (scene().matches(name_of(place)) || scene().matches(image_of(place)));
    }

    static std::string cells(std::string_view first, std::string_view second, const std::string& name,
                             const std::string& image) {
        const std::size_t image_width = std::clamp<std::size_t>(Screen::columns() / 5, 8, 32);
        const std::size_t width = std::clamp<std::size_t>(
            Screen::columns() - std::min(Screen::columns(), 17 + image_width), 12, 120);
        const std::string shown = shorten_symbol(name, width);
        return fmt::format("{:>6} {:>6}  {}{:{}}  {}", first, second, shown, "",
                           width - std::min(width, display_width(shown)), shorten(image, image_width));
    }

private:
    [[nodiscard]] std::size_t size() const override { return rows_.size(); }
    [[nodiscard]] bool matches(std::size_t index) const override { return is_match(rows_[index].place); }

    [[nodiscard]] Line line(std::size_t index) const override {
        const Row& row = rows_[index];
        if (row.place == PlaceId::none) {
            return {std::string(row.heading), Style::strong};
        }
        const std::uint64_t whole = scene().costs.whole.weight;
        return {cells(share_cell(row.first, whole), share_cell(row.second, whole),
                      printable(name_of(row.place)), image_of(row.place))};
    }

    [[nodiscard]] std::string_view name_of(PlaceId place) const {
        return symbol_name(scene().profile(), scene().profile().places[place]);
    }

    [[nodiscard]] std::string image_of(PlaceId id) const {
        const Profile& profile = scene().profile();
        const Place& place = profile.places[id];
        return profile.functions[place.function].is_mark
                   ? ""
                   : brief_label(path_label(profile.session.images[place.image].path, false));
    }

    std::vector<Row> rows_;
    std::shared_ptr<const Snapshot> shown_;  ///< That the rows are of.
};

class FunctionPane : public FunctionRows {
public:
    using FunctionRows::FunctionRows;

    void update() override {
        const Costs& costs = scene().costs;
        std::vector<Row> rows;
        for (std::uint32_t number = 1; number < costs.total.size(); ++number) {
            const auto place = static_cast<PlaceId>(number);
            if (costs.total[number] != 0 && (scene().search.empty() || is_match(place))) {
                rows.push_back({place, costs.self[number], costs.total[number]});
            }
        }
        std::ranges::stable_sort(rows, std::greater(), [this](const Row& row) {
            return is_by_total_ ? std::pair(row.second, row.first) : std::pair(row.first, row.second);
        });
        replace_rows(std::move(rows));
    }

    bool handle(char32_t key) override {
        if (key != U'o') {
            return ListPane::handle(key);
        }
        is_by_total_ = !is_by_total_;
        has_moved_ = false;
        selected_ = 0;
        update();
        return true;
    }

    /// Only the matches are listed.
    bool find_next() override { return has_rows(); }

    [[nodiscard]] std::string title() const override {
        return is_by_total_ ? "Functions by total" : "Functions by self";
    }
    [[nodiscard]] std::string_view own_keys() const override {
        return is_by_total_ ? "o by self" : "o by total";
    }

private:
    [[nodiscard]] std::string heading() const override { return cells("self", "total", "function", "image"); }
    [[nodiscard]] bool matches(std::size_t /*index*/) const override { return false; }
    [[nodiscard]] std::string_view why_empty() const override {
        return scene().search.empty() ? "No samples." : "No function or image matches. Esc ends the search.";
    }

    bool is_by_total_ = false;
};

class CallersPane : public FunctionRows {
public:
    CallersPane(const Scene& scene, FunctionKey function)
        : FunctionRows(scene), function_(std::move(function)) {}

    void update() override {
        const PlaceId own = scene().find(function_);
        const Costs& costs = scene().costs;
        const std::vector<StackTree::Node>& nodes = scene().snapshot->tree.nodes();
        std::map<PlaceId, std::uint64_t> callers;
        std::map<PlaceId, std::uint64_t> callees;
        for (std::size_t id = 1; id < nodes.size() && own != PlaceId::none; ++id) {
            const StackTree::Node& node = nodes[id];
            if (const PlaceId caller = nodes[node.parent].function;
                node.is_outermost_call && costs.nodes[id] != 0 && caller != PlaceId::none) {
                if (node.function == own) {
                    callers[caller] += costs.nodes[id];
                }
                if (caller == own) {
                    callees[node.function] += costs.nodes[id];
                }
            }
        }
        std::vector<Row> rows;
        const bool has_calls =
            std::ranges::any_of(scene().profile().session.recordings,
                                [](const Recording& recording) { return has_stacks(recording); });
        const std::string_view none = has_calls ? "No callers" : "No call stacks were recorded. Use operf -g";
        add(callers.empty() ? none : "Callers", callers, rows);
        rows.push_back({.heading = "Itself"});
        const std::size_t position = rows.size();
        rows.push_back({own, costs.self[number_of(own)], costs.total[number_of(own)], "No samples."});
        add(callees.empty() ? "No callees" : "Callees", callees, rows);
        replace_rows(std::move(rows));
        if (!has_moved_) {
            select(position, true);
        }
    }

    [[nodiscard]] std::string title() const override {
        return "Calls of " + shorten_symbol(printable(function_.name.empty() ? "[unknown]" : function_.name),
                                            Screen::columns() / 2);
    }

private:
    [[nodiscard]] std::string heading() const override {
        return cells("self", "total", "function, with its share of these calls", "image");
    }

    static void add(std::string_view heading, const std::map<PlaceId, std::uint64_t>& calls,
                    std::vector<Row>& rows) {
        rows.push_back({.heading = heading});
        const std::ptrdiff_t first = std::ssize(rows);
        for (const auto& [place, weight] : calls) {
            rows.push_back({place, 0, weight});
        }
        std::ranges::stable_sort(rows.begin() + first, rows.end(), std::greater(), &Row::second);
    }

    FunctionKey function_;
};

}  // namespace

std::unique_ptr<Pane> make_function_pane(const Scene& scene) {
    return std::make_unique<FunctionPane>(scene);
}

std::unique_ptr<Pane> make_callers_pane(const Scene& scene, FunctionKey function) {
    return std::make_unique<CallersPane>(scene, std::move(function));
}

}  // namespace op
