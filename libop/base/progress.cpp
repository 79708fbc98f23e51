#include "libop/base/progress.h"

#include "libop/base/clock.h"
#include "libop/base/tool.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

namespace op {
namespace {

constexpr std::chrono::milliseconds time_between_draws{200};

void print(std::string_view text) {
    std::ignore = std::fwrite(text.data(), 1, text.size(), stderr);
}

bool runs_in_background() {
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

/// The line must not wrap, or it could not be erased.
std::size_t max_line_length() {
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col - 1U : 79U;
}

}  // namespace

/// Draws from its own thread, because a single step, such as reading a large image's DWARF, can take long.
class Progress::Display {
public:
    /// Exists only during a stage, and only on a terminal, so other runs need no thread or lock.
    static std::optional<Display>& current() {
        static std::optional<Display> display;
        return display;
    }

    static bool& is_stopped() {
        static bool stopped = false;
        return stopped;
    }

    explicit Display(Nanoseconds start)
        : start_(start), thread_([this](const std::stop_token& stop) { run(stop); }) {}

    /// Returns the stage that was shown until now.
    const Progress* show(const Progress* stage) {
        const std::scoped_lock lock(mutex_);
        return std::exchange(stage_, stage);
    }

    void print_above(std::string_view lines) {
        const std::scoped_lock lock(mutex_);
        erase();
        print(lines);
    }

private:
    void run(const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        while (!wake_.wait_for(lock, stop, time_between_draws, [&] { return stop.stop_requested(); })) {
            const Nanoseconds elapsed = monotonic_now() - start_;
            if (stage_ != nullptr && elapsed >= second && !runs_in_background()) {
                draw(*stage_, elapsed);
            }
        }
        erase();
    }

    void draw(const Progress& stage, Nanoseconds elapsed) {
        const std::uint64_t done = std::min(stage.done_.load(std::memory_order_relaxed), stage.total_);
        std::string line = fmt::format(
            "{}: {}{} ({} s)", tool_name(), stage.activity_,
            stage.total_ == 0 ? "" : fmt::format(", {}%", 100 * done / stage.total_), elapsed / second);
        width_ = std::min(std::max(width_, line.size()), max_line_length());
        line.resize(width_, ' ');
        print("\r" + line);
    }

    /// Overwrites the line with spaces, which works even on a dumb terminal.
    void erase() {
        if (width_ != 0) {
            print("\r" + std::string(std::exchange(width_, 0), ' ') + "\r");
        }
    }

    Nanoseconds start_;
    std::mutex mutex_;
    std::condition_variable_any wake_;
    const Progress* stage_ = nullptr;
    std::size_t width_ = 0;  ///< The length of the line on the screen.
    std::jthread thread_;
};

Progress::Progress(std::string_view activity, std::uint64_t total, bool starts_display)
    : activity_(activity), total_(total) {
    static const Nanoseconds start = monotonic_now();
    std::optional<Display>& display = Display::current();
    if (starts_display && !display && !Display::is_stopped() && isatty(STDERR_FILENO) != 0) {
        try {
            display.emplace(start);
        } catch (const std::system_error&) {  // No thread could be started. Go on without a display.
            stop_showing();
        }
    }
    outer_ = display ? display->show(this) : nullptr;
}

Progress::~Progress() {
    std::optional<Display>& display = Display::current();
    if (display && outer_ != nullptr) {
        display->show(outer_);
    } else {
        display.reset();
    }
}

void Progress::print_above(std::string_view lines) {
    std::optional<Display>& display = Display::current();
    display ? display->print_above(lines) : print(lines);
}

void Progress::stop_showing() {
    Display::is_stopped() = true;
    Display::current().reset();
}

}  // namespace op
