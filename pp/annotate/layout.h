// Formats lines of source or assembly after their counts, colours hot lines, and folds away cold ones.
#pragma once

#include "pp/profile/profile.h"

#include <optional>
#include <span>

namespace op {

/// Its texts are already safe to print.
struct ListingLine {
    enum class Role : std::uint8_t {
        code,
        always_shown,  ///< Code that is never folded away.
        caption,       ///< A source line above its instructions. Shown if any of them is.
    };

    std::string text;
    Counts counts;  ///< Empty without samples.
    Role role = Role::code;
    std::string remark;        ///< Follows the text.
    std::uint32_t number = 0;  ///< For the compact layout. 0 for none.
};

/// The default is OProfile's plain layout.
struct Appearance {
    std::optional<std::size_t> screen_width;  ///< Set on a terminal.
    bool colour = false;
    std::optional<unsigned> context;  ///< If set, only hot lines are shown, with this many on each side.

    [[nodiscard]] bool is_terminal() const { return screen_width.has_value(); }
    /// The layout for reading on screen, with short headings and line numbers.
    [[nodiscard]] bool compact() const { return is_terminal() || context; }
};

enum class Style : std::uint8_t { plain, faint, heading, caption, cool, warm, hot };

/// Makes text printable, and safe inside a C comment, which a glob or path could otherwise close.
[[nodiscard]] std::string in_comment(std::string_view bytes);

class Layout {
public:
    Layout(const Profile& profile, const Appearance& appearance)
        : profile_(&profile), appearance_(appearance) {}

    [[nodiscard]] const Profile& profile() const { return *profile_; }
    [[nodiscard]] const Appearance& appearance() const { return appearance_; }

    /// Call this for every line before formatting any, since "hot" is relative to the hottest line.
    void observe_line(const Counts& counts);
    /// Whether a file or function with this total is shown at all.
    [[nodiscard]] bool shows(const Counts& total) const { return !appearance_.context || is_hot(total); }

    [[nodiscard]] std::string paint(Style style, std::string_view text) const;
    [[nodiscard]] std::string cells(const Counts& counts) const;
    /// The compact layout leaves out the middle of a long name.
    [[nodiscard]] std::string abbreviate(const std::string& name) const;
    /// " /* NAME total: COUNTS */"
    [[nodiscard]] std::string function_total(FunctionId function, const Counts& counts) const;

    // These return whole lines.
    [[nodiscard]] std::string line(const ListingLine& line) const;
    [[nodiscard]] std::string lines(std::span<const ListingLine> lines) const;
    /// The compact layout's title for a file or function.
    [[nodiscard]] std::string heading(const Counts& total, std::string_view name,
                                      std::string_view remark = {}) const;

    /// Removes the files or functions that shows() rejects, and returns a line that sums them up, if any.
    template <class Item>
    [[nodiscard]] std::string drop_cold(std::vector<Item>& items, std::string_view noun) const {
        Counts total;
        const std::size_t count = std::erase_if(items, [&](const Item& item) {
            if (!shows(item.total)) {
                add_counts(total, item.total);
            }
            return !shows(item.total);
        });
        return remainder(count, noun, total);
    }

private:
    [[nodiscard]] std::string remainder(std::size_t count, std::string_view noun, const Counts& total) const;
    [[nodiscard]] double share(const Counts& counts) const;
    [[nodiscard]] bool is_hot(const Counts& counts) const;
    [[nodiscard]] Style heat(const Counts& counts) const;
    [[nodiscard]] std::string prefix(const Counts& counts, Style style) const;
    [[nodiscard]] std::vector<bool> choose(std::span<const ListingLine> lines, std::size_t context) const;
    [[nodiscard]] std::string fold(std::span<const ListingLine> hidden, bool at_edge) const;

    const Profile* profile_;
    Appearance appearance_;
    double hottest_ = 0;
};

}  // namespace op
