#include "pp/annotate/layout.h"

#include "libop/base/encoding.h"
#include "libop/base/text.h"
#include "pp/output/plain_text.h"
#include "pp/output/terminal.h"
#include "pp/text/text_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace op {
namespace {

constexpr double warm_percent = 0.5;
constexpr double hot_percent = 5;

bool is_caption(const ListingLine& line) {
    return line.role == ListingLine::Role::caption;
}

}  // namespace

std::string in_comment(std::string_view bytes) {
    return replaced(printable(bytes), "*/", "*\\/");
}

void Layout::observe_line(const Counts& counts) {
    hottest_ = std::max(hottest_, share(counts));
}

/// The percentage in the column where it is largest.
double Layout::share(const Counts& counts) const {
    double largest = 0;
    for (std::size_t i = 0; i < counts.size(); ++i) {
        largest = std::max(largest, percent(counts[i], profile_->columns[i].total));
    }
    return largest;
}

bool Layout::is_hot(const Counts& counts) const {
    // The threshold scales down, so that even a flat profile has hot lines.
    return !counts.empty() && share(counts) >= std::min(warm_percent, hottest_ / 10);
}

Style Layout::heat(const Counts& counts) const {
    if (share(counts) >= hot_percent) {
        return Style::hot;
    }
    return share(counts) >= warm_percent ? Style::warm : Style::cool;
}

std::string Layout::paint(Style style, std::string_view text) const {
    // Use only the terminal's basic palette, which suits its background.
    constexpr std::array codes{"", "2", "1", "36", "32", "33", "1;31"};
    if (!appearance_.colour || style == Style::plain || text.empty()) {
        return std::string(text);
    }
    return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(style)), text);
}

std::string Layout::cells(const Counts& counts) const {
    std::string text;
    for (std::size_t i = 0; i < counts.size(); ++i) {
        text += fmt::format("{:6} {}", counts[i].samples,
                            format_percent(percent(counts[i], profile_->whole_of(profile_->columns[i]))));
    }
    return text;
}

std::string Layout::abbreviate(const std::string& name) const {
    constexpr std::size_t each_end = 30;
    if (appearance_.is_terminal()) {
        return shorten_symbol(printable(name), 2 * each_end + 3);
    }
    if (!appearance_.compact() || name.size() <= 2 * each_end + 3) {
        return name;
    }
    return name.substr(0, character_start(name, each_end)) + "..." +
           name.substr(character_start(name, name.size() - each_end));
}

std::string Layout::function_total(FunctionId function, const Counts& counts) const {
    return fmt::format(" /* {} total: {} */",
                       in_comment(abbreviate(profile_->functions[function].shown_name())), cells(counts));
}

std::string Layout::prefix(const Counts& counts, Style style) const {
    constexpr std::size_t cell_width = 14;
    const std::size_t columns = profile_->columns.size();
    std::string text = counts.empty() ? std::string(columns * cell_width, ' ') : paint(style, cells(counts));
    text.append(2 * columns - 1, ' ');
    return text;
}

std::string Layout::line(const ListingLine& line) const {
    const Style style = heat(line.counts);
    std::string text = prefix(line.counts, style) + paint(Style::faint, ":");
    if (appearance_.compact() && line.number != 0) {
        text +=
            paint(Style::faint, fmt::format("{:6}  ", line.number));  // Eight wide, to keep the tab stops.
    }
    const Style code_style = style == Style::cool ? Style::plain : style;
    text += paint(is_caption(line) ? Style::caption : code_style, line.text);
    return text + paint(Style::faint, line.remark) + '\n';
}

std::vector<bool> Layout::choose(std::span<const ListingLine> lines, std::size_t context) const {
    std::vector<std::size_t> code;
    for (std::size_t i = 0; i < lines.size(); ++i) {
        if (!is_caption(lines[i])) {
            code.push_back(i);
        }
    }
    // Always show the costliest line, even if samples are spread so thinly that none is hot.
    const auto top =
        std::ranges::max_element(code, {}, [&](std::size_t i) { return share(lines[i].counts); });
    std::vector<bool> shown(lines.size());
    std::size_t next = 0;
    for (std::size_t at = 0; at < code.size(); ++at) {
        const ListingLine& line = lines[code[at]];
        if (line.role == ListingLine::Role::always_shown) {
            shown[code[at]] = true;
        }
        if (is_hot(line.counts) || code[at] == *top) {
            next = std::max(next, at - std::min(at, context));
            for (; next < std::min(code.size(), at + context + 1); ++next) {
                shown[code[next]] = true;
            }
        }
    }
    return shown;
}

/// The "..." line that replaces hidden lines. It shows their samples, so that the lines add up to the total.
std::string Layout::fold(std::span<const ListingLine> hidden, bool at_edge) const {
    Counts sum;
    for (const ListingLine& line : hidden) {
        if (!line.counts.empty()) {
            add_counts(sum, line.counts);
        }
    }
    if (std::ranges::all_of(hidden, is_caption) || (at_edge && sum.empty())) {
        return {};
    }
    return prefix(sum, Style::faint) + paint(Style::faint, ":     ...") + '\n';
}

std::string Layout::lines(std::span<const ListingLine> lines) const {
    const std::vector<bool> shown =
        appearance_.context ? choose(lines, *appearance_.context) : std::vector<bool>(lines.size(), true);
    std::string text;
    std::size_t done = 0;
    const ListingLine* caption = nullptr;  // Printed before the first of its instructions that is shown.
    for (std::size_t i = 0; i < lines.size(); ++i) {
        if (shown[i]) {
            text += fold(lines.subspan(done, i - done), done == 0);
            text += caption != nullptr ? line(*std::exchange(caption, nullptr)) : "";
            text += line(lines[i]);
            done = i + 1;
        } else if (is_caption(lines[i])) {
            caption = &lines[i];
        }
    }
    return text + fold(lines.subspan(done), true);
}

std::string Layout::heading(const Counts& total, std::string_view name, std::string_view remark) const {
    return fmt::format("\n{} {}{}\n", prefix(total, Style::heading), paint(Style::heading, printable(name)),
                       paint(Style::faint, printable(remark)));
}

std::string Layout::remainder(std::size_t count, std::string_view noun, const Counts& total) const {
    if (count == 0) {
        return {};
    }
    return heading(total, fmt::format("{} colder {}{}", count, noun, count == 1 ? "" : "s"),
                   "  (--all shows everything)");
}

}  // namespace op
