#include "pp/view/screen.h"

#include "libop/base/encoding.h"
#include "libop/base/error.h"
#include "libop/base/text.h"
#include "pp/output/terminal.h"

#include <langinfo.h>
#include <poll.h>
#include <termios.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <csignal>
#include <cstring>
#include <map>

#define NCURSES_NOMACROS 1
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace op {
namespace {

volatile std::sig_atomic_t ending_signal = 0;

void note_signal(int number) {
    ending_signal = number;
    std::signal(SIGTTOU, SIG_IGN);  // Or a stopped job would stop again, on restoring the terminal.
}

/// Names are UTF-8, whatever the locale says.
void use_utf8() {
    if (std::setlocale(LC_CTYPE, "") == nullptr || std::strcmp(nl_langinfo(CODESET), "UTF-8") != 0) {
        std::setlocale(LC_CTYPE, "C.UTF-8");
    }
}

std::string capability(const char* name) {
    const char* text = tigetstr(name);
    return text != nullptr ? text : "";
}

/// A shell may have taken the terminal back already, and set modes of its own.
int restore_after_kill(int gone, const termios& usual, const termios& ours, const std::string& codes) {
    Guardian::wait_until_gone(gone);
    if (termios now{}; tcgetattr(STDIN_FILENO, &now) == 0 && now.c_lflag == ours.c_lflag &&
                       now.c_iflag == ours.c_iflag && now.c_oflag == ours.c_oflag) {
        tcsetattr(STDIN_FILENO, TCSANOW, &usual);
    }
    return write(STDOUT_FILENO, codes.data(), codes.size()) < 0 ? 1 : 0;
}

int attributes_of(Style style, bool has_colour) {
    const auto pair = [&](attr_t otherwise) {
        return has_colour ? static_cast<attr_t>(COLOR_PAIR(static_cast<int>(style))) : otherwise;
    };
    const std::array<attr_t, 6> plain{
        A_NORMAL, A_BOLD, A_DIM, A_REVERSE, A_UNDERLINE | A_BOLD, pair(A_NORMAL) | A_BOLD};
    return static_cast<int>(style <= Style::alarm ? plain.at(static_cast<std::size_t>(style))
                                                  : pair(A_NORMAL));
}

}  // namespace

void Screen::require_terminal() {
    if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0) {
        throw Error("the view needs a terminal for its input and output",
                    "With ssh, give -t. For a script, use operf and opreport.");
    }
}

Screen::Screen() {
    use_utf8();
    termios usual{};
    tcgetattr(STDIN_FILENO, &usual);
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
        struct sigaction action{};
        action.sa_handler = note_signal;
        sigaction(number, &action, nullptr);
    }
    const bool is_known = newterm(nullptr, stdout, stdin) != nullptr;
    if (!is_known || capability("cup").empty()) {
        if (is_known) {
            endwin();
        }
        const char* name = std::getenv("TERM");
        throw Error(
            std::string("cannot draw on a terminal of the type '") + (name != nullptr ? name : "") + "'",
            "Set TERM to one that this machine knows, such as xterm-256color.");
    }
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(25);
    curs_set(0);
    const char* no_colour = std::getenv("NO_COLOR");
    has_colour_ = (no_colour == nullptr || *no_colour == '\0') && has_colors() && start_color() == OK;
    if (has_colour_) {
        const short background = use_default_colors() == OK ? -1 : COLOR_BLACK;
        init_pair(static_cast<short>(Style::alarm), COLOR_RED, background);
        init_pair(static_cast<short>(Style::native), COLOR_BLACK, COLOR_YELLOW);
        init_pair(static_cast<short>(Style::kernel), COLOR_BLACK, COLOR_CYAN);
        init_pair(static_cast<short>(Style::runtime), COLOR_BLACK, COLOR_GREEN);
        init_pair(static_cast<short>(Style::process), COLOR_WHITE, COLOR_BLUE);
    }
    termios ours{};
    tcgetattr(STDIN_FILENO, &ours);
    const std::string codes =
        capability("sgr0") + capability("cnorm") + capability("rmkx") + capability("rmcup");
    guardian_.emplace([&](int gone) { return restore_after_kill(gone, usual, ours, codes); });
}

Screen::~Screen() {
    endwin();
    if (guardian_) {
        guardian_->dismiss();
    }
}

std::size_t Screen::rows() {
    return static_cast<std::size_t>(std::max(getmaxy(stdscr), 1));
}

std::size_t Screen::columns() {
    return static_cast<std::size_t>(std::max(getmaxx(stdscr), 1));
}

void Screen::begin_frame() {
    erase();
}

void Screen::put(std::size_t row, std::size_t column, std::string_view text, Style style,
                 std::size_t width) const {
    if (row >= rows() || column >= columns()) {
        return;
    }
    const std::size_t room = std::min(width != 0 ? width : SIZE_MAX, columns() - column);
    std::string shown;
    std::size_t used = 0;
    while (!text.empty() && used + display_width(first_character(text)) <= room) {
        const std::string_view character = first_character(text);
        shown += character;
        used += display_width(character);
        text.remove_prefix(character.size());
    }
    shown.append(width != 0 ? room - used : 0, ' ');
    attrset(attributes_of(style, has_colour_));
    mvaddstr(static_cast<int>(row), static_cast<int>(column), shown.c_str());
}

void Screen::end_frame() {
    refresh();
}

std::optional<char32_t> Screen::take_key() {
    static const std::map<wint_t, char32_t> named{{KEY_UP, key::up},         {KEY_DOWN, key::down},
                                                  {KEY_LEFT, key::left},     {KEY_RIGHT, key::right},
                                                  {KEY_PPAGE, key::page_up}, {KEY_NPAGE, key::page_down},
                                                  {KEY_HOME, key::home},     {KEY_END, key::end},
                                                  {KEY_ENTER, key::enter},   {KEY_BACKSPACE, key::backspace}};
    wint_t code = 0;
    const int kind = get_wch(&code);
    if (kind == KEY_CODE_YES) {
        const auto found = named.find(code);
        return found != named.end() ? found->second : char32_t{key::other};
    }
    return kind == OK ? std::optional<char32_t>(code == U'\b' ? key::backspace : code) : std::nullopt;
}

bool Screen::is_asked_to_end() {
    pollfd input{.fd = STDIN_FILENO};
    return ending_signal != 0 || poll(&input, 1, 0) > 0;
}

}  // namespace op
