// A progress line for slow commands.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

namespace op {

/// One stage of a command's work, which lasts as long as the object. After the first second, the innermost
/// stage is shown on standard error, if that is a terminal. Create stages on one thread only.
class Progress {
public:
    /// `activity` is a literal, such as "reading samples". With a `total`, the share that is done is shown.
    explicit Progress(std::string_view activity, std::uint64_t total = 0) : Progress(activity, total, true) {}

    /// For library code, which must not print: it is shown only inside a stage that a command has made.
    static Progress nested(std::string_view activity, std::uint64_t total = 0) {
        return {activity, total, false};
    }

    ~Progress();
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;

    void advance(std::uint64_t amount = 1) { done_.fetch_add(amount, std::memory_order_relaxed); }

    /// Erases the progress line, and writes whole lines to standard error.
    static void print_above(std::string_view lines);

    /// Turns the progress line off permanently. Call it before writing to standard output, which may reach
    /// the same screen through a pipe.
    static void stop_showing();

private:
    class Display;

    Progress(std::string_view activity, std::uint64_t total, bool starts_display);

    std::string_view activity_;
    std::uint64_t total_;
    std::atomic<std::uint64_t> done_ = 0;
    const Progress* outer_ = nullptr;
};

}  // namespace op
