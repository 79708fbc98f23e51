#include "pp/text/screen_tree.h"

#include "pp/output/terminal.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

constexpr std::size_t min_label_room = 28;
constexpr std::size_t min_screen_levels = 4;

}  // namespace

std::string TreeLabel::fitted(std::size_t room) const {
    constexpr std::size_t min_name_width = 12;
    constexpr std::size_t useful_name_width = 24;
    constexpr std::size_t min_place_width = 12;
    room -= std::min(display_width(details), room - std::min(room, useful_name_width));
    room = std::max(room, tags.size() + min_name_width) - tags.size();
    const std::size_t spare = room - std::min({room, display_width(name), useful_name_width});
    const std::string shown_place =
        spare >= std::min(display_width(place), min_place_width) ? shorten(place, spare) : "";
    return shorten_symbol(name, room - display_width(shown_place)) + tags + shown_place + details;
}

ScreenBranches::ScreenBranches(std::size_t room)
    : max_levels_(std::max((room - std::min(room, min_label_room)) / 2, min_screen_levels)) {}

std::string ScreenBranches::before(std::size_t depth, bool is_last) {
    has_more_siblings_.resize(depth + 1);
    has_more_siblings_[depth] = !is_last;
    if (depth == 0) {
        return {};
    }
    const std::size_t skipped = (depth - 1) / max_levels_ * max_levels_;
    std::string text = skipped != 0 ? fmt::format("+{} ", skipped) : "";
    for (std::size_t level = skipped + 1; level < depth; ++level) {
        text += has_more_siblings_[level] ? "| " : "  ";
    }
    return text + (is_last ? "`- " : "|- ");
}

}  // namespace op
