// Chooses a listing's style, from the options and from whether the output is a terminal.
#pragma once

#include <cstdint>
#include <optional>

namespace op {

enum class ColourChoice : std::uint8_t { automatic, always, never };

struct AppearanceOptions {
    ColourChoice colour = ColourChoice::automatic;
    std::optional<unsigned> context;
    bool all = false;
};

/// The default is OProfile's plain layout.
struct Appearance {
    bool terminal = false;
    bool colour = false;
    std::optional<unsigned> context;  ///< If set, only hot lines are shown, with this many on each side.

    /// The layout for reading on screen, with short headings and line numbers.
    [[nodiscard]] bool compact() const { return terminal || context; }
};

/// Reads NO_COLOR and TERM.
[[nodiscard]] Appearance choose_appearance(const AppearanceOptions& options, bool terminal);

}  // namespace op
