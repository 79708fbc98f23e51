#include "pp/view/pane.h"

#include "libop/base/text.h"

namespace op {

bool Scene::matches(std::string_view text) const {
    return !search.empty() && to_lower(text).find(search) != std::string::npos;
}

PlaceId Scene::find(const FunctionKey& function) const {
    PlaceId found{};
    for (std::uint32_t number = 1; number < costs.total.size(); ++number) {
        const auto id = static_cast<PlaceId>(number);
        const bool is_costlier =
            costs.total[number] > (found == PlaceId::none ? 0 : costs.total[number_of(found)]);
        found = is_costlier && function.is(profile(), profile().places[id]) ? id : found;
    }
    return found;
}

void ListPane::select(std::size_t index, bool centres) {
    selected_ = std::min(index, std::max<std::size_t>(size(), 1) - 1);
    wants_centre_ |= centres;
}

void ListPane::draw(const Screen& screen, Rows rows) {
    screen.put(rows.first, 0, heading(), Style::strong);
    height_ = std::max<std::size_t>(rows.count, 2) - 1;
    select(selected_);
    top_ = std::exchange(wants_centre_, false) ? selected_ - std::min(selected_, height_ / 2) : top_;
    top_ = std::min(top_, size() - std::min(size(), height_));
    top_ = std::clamp(top_, selected_ - std::min(selected_, height_ - 1), selected_);
    for (std::size_t index = top_; index < std::min(size(), top_ + height_); ++index) {
        const Line shown = line(index);
        const Style style = matches(index) ? Style::match : shown.style;
        screen.put(rows.first + 1 + index - top_, 0, shown.text, index == selected_ ? Style::selected : style,
                   index == selected_ ? Screen::columns() : 0);
    }
    if (size() == 0) {
        screen.put(rows.first + 1, 0, why_empty());
    }
}

bool ListPane::handle(char32_t key) {
    const auto back = [&](std::size_t steps) { return selected_ - std::min(selected_, steps); };
    const std::map<char32_t, std::size_t> targets{{key::up, back(1)},
                                                  {U'k', back(1)},
                                                  {key::down, selected_ + 1},
                                                  {U'j', selected_ + 1},
                                                  {key::page_up, back(height_)},
                                                  {key::page_down, selected_ + height_},
                                                  {key::home, 0},
                                                  {key::end, size()}};
    const auto target = targets.find(key);
    if (target != targets.end()) {
        select(target->second);
        has_moved_ = key != key::home;
    }
    return target != targets.end();
}

bool ListPane::find_next() {
    for (std::size_t step = 1; step <= size(); ++step) {
        if (const std::size_t index = (selected_ + step) % size(); matches(index)) {
            select(index, true);
            return has_moved_ = true;
        }
    }
    return false;
}

}  // namespace op
