// The terminal, through ncurses. No other file includes that, as its macros have common names.
#pragma once

#include "pp/view/guardian.h"

#include <cstdint>
#include <optional>
#include <string_view>

namespace op {

/// Without colour, those after `match` are plain.
enum class Style : std::uint8_t {
    plain,
    strong,
    faint,
    selected,
    match,
    alarm,
    native,
    kernel,
    runtime,
    process
};

/// A character, or one of these.
namespace key {
constexpr char32_t enter = U'\n';
constexpr char32_t escape = 0x1b;
constexpr char32_t backspace = 0x7f;
enum : char32_t {
    up = 0x110000,
    down,
    left,
    right,
    page_up,
    page_down,
    home,
    end,
    other,
};
}  // namespace key

class Screen {
public:
    /// Throws unless standard input and output are a terminal that can be drawn on.
    static void require_terminal();

    /// It is restored however the process ends. Make it before any thread.
    Screen();
    Screen(const Screen&) = delete;
    Screen& operator=(const Screen&) = delete;
    ~Screen();

    [[nodiscard]] static std::size_t rows();
    [[nodiscard]] static std::size_t columns();

    static void begin_frame();
    /// `text` is as printable() makes it. It is padded to `width` if that is given, and cut at the edge.
    void put(std::size_t row, std::size_t column, std::string_view text, Style style = Style::plain,
             std::size_t width = 0) const;
    static void end_frame();

    /// Empty if none is waiting. A change of size is `key::other`.
    [[nodiscard]] static std::optional<char32_t> take_key();
    /// By a signal, or because the terminal has gone.
    [[nodiscard]] static bool is_asked_to_end();

private:
    bool has_colour_ = false;
    std::optional<Guardian> guardian_;
};

}  // namespace op
