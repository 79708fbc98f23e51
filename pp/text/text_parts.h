// The pieces that all of OProfile's text layouts share. Names come back safe for a terminal.
#pragma once

#include "pp/query/query.h"

namespace op {

/// Whether it is the timer interrupt, which has a layout of its own.
[[nodiscard]] bool is_timer_mode(const EventInfo& event);

/// "; module driver, hpet, NMI", or empty. It is not yet safe for a terminal.
[[nodiscard]] std::string how_sampled(const Session& session, const EventInfo& event);

/// The event's period. If the kernel chose it, or the recordings differ, the mean.
[[nodiscard]] std::uint64_t event_count(const Profile& profile, std::uint32_t event);

/// Always seven characters.
[[nodiscard]] std::string format_percent(double percent);

/// With four decimals, and no padding.
[[nodiscard]] std::string fixed_percent(double percent);

/// The CPU, the events, the classes and any span of time. Other programs parse these lines.
[[nodiscard]] std::vector<std::string> header_lines(const Profile& profile);

/// Such as "cpu-clock:1000000" or "tid:4100".
[[nodiscard]] std::string column_title(const Profile& profile, const Column& column);

/// For a terminal, such as "cpu-clock" or "worker:4100".
[[nodiscard]] std::string class_label(const Profile& profile, const Column& column);

/// The name of its event, with any unit mask. Not escaped.
[[nodiscard]] std::string event_label(const Profile& profile, const Column& column);

/// A CPU's number, or "all" where none was recorded.
[[nodiscard]] std::string cpu_label(std::uint32_t cpu);

[[nodiscard]] std::string path_label(const std::string& path, bool in_full);

/// By id: the path_label() of each of the profile's texts.
[[nodiscard]] IdTable<TextId, std::string> path_labels(const Profile& profile, bool in_full);

/// The function's name, or its image's path if it has none.
[[nodiscard]] std::string symbol_label(const Profile& profile, const Place& place);

/// The headings above a stack's frames: "COMM", or whichever of "CGROUP", "cpu N" and "COMM-PID/TID" the
/// grouping asks for. They are not yet safe for a terminal.
[[nodiscard]] std::vector<std::string> stack_heading(const Profile& profile, const Grouping& grouping,
                                                     OwnerId id, TextId comm);

/// Draws the branches to the left of each line of a tree, from the top down.
class Branches {
public:
    [[nodiscard]] std::string before(std::size_t depth, bool is_last);
    /// For a line that goes straight beneath the last one of this depth.
    [[nodiscard]] std::string beneath(std::size_t depth) const;

private:
    [[nodiscard]] std::string margin(std::size_t depth) const;

    std::vector<bool> has_more_siblings_;
};

}  // namespace op
