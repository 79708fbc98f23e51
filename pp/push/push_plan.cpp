#include "pp/push/push_plan.h"

#include <algorithm>
#include <functional>
#include <set>

namespace op::fleet {
namespace {

constexpr std::uint32_t minute_seconds = 60;

std::uint32_t minute_of(Nanoseconds wall_time) {
    return seconds_of(time_at(wall_time)) / minute_seconds * minute_seconds;
}

bool is_running(const MinuteHead& row) {
    return row.state == name_of(SentState::running);
}

class Planner {
public:
    Planner(const LocalRecording& recording, std::span<const MinuteHead> sent, const PlanLimits& limits)
        : windows_(recording.windows),
          state_(recording.state),
          sent_(sent),
          limits_(limits),
          closed_(count_closed()),
          cursor_(sent.empty() ? 0 : sent.back().to) {}

    PushPlan plan() {
        const std::size_t unsent =
            first_where([&](const LocalWindow& window) { return window.end() > cursor_; });
        const bool ends_now = state_ != SentState::running && !sent_.empty() &&
                              value_named(sent_.back().state, SentState::finished) < state_;
        if (unsent >= closed_ && !ends_now) {
            return {};
        }
        const MinuteHead* replaced = find_first_replaced(unsent);
        add_minutes(replaced != nullptr ? start_again(*replaced) : start_after_sent());
        if (plan_.minutes.empty() || plan_.minutes.back().to < cursor_ + (ends_now ? 0 : 1)) {
            return {};
        }
        const std::uint64_t version = next_version();
        if (plan_.minutes.back().limit != windows_.size()) {
            state_ = SentState::running;
        }
        for (PlannedMinute& row : plan_.minutes) {
            row.state = name_of(state_);
            row.version = version;
        }
        list_emptied();
        return std::move(plan_);
    }

private:
    /// `test` must be false up to some window, and true from there on.
    [[nodiscard]] std::size_t first_where(auto test) const {
        return static_cast<std::size_t>(std::ranges::partition_point(windows_, std::not_fn(test)) -
                                        windows_.begin());
    }

    /// A later reading of the session wins, even if the clock has been set back.
    [[nodiscard]] std::uint64_t next_version() const {
        std::uint64_t version = limits_.read_at;
        for (const MinuteHead& row : sent_) {
            version = std::max(version, row.version + 1);
        }
        return version;
    }

    [[nodiscard]] std::size_t count_closed() const {
        constexpr Nanoseconds max_lateness = 5 * second;  // Of rows of generated code.
        if (state_ != SentState::running || windows_.empty()) {
            return windows_.size();
        }
        std::size_t closed = first_where(
            [&](const LocalWindow& window) { return window.end() + max_lateness > windows_.back().end(); });
        while (limits_.whole_minutes && closed != 0 && share_minute(closed - 1, closed)) {
            --closed;
        }
        return closed;
    }

    [[nodiscard]] bool share_minute(std::size_t one, std::size_t other) const {
        return minute_of(windows_[one].start_wall_time) == minute_of(windows_[other].start_wall_time);
    }

    [[nodiscard]] std::size_t first_from(Nanoseconds time) const {
        return first_where([&](const LocalWindow& window) { return window.start >= time; });
    }

    /// Null if new rows will do, or if the windows that a row would need again have been pruned.
    [[nodiscard]] const MinuteHead* find_first_replaced(std::size_t unsent) const {
        if (sent_.empty()) {
            return nullptr;
        }
        const bool is_merged = unsent < windows_.size() && windows_[unsent].start < cursor_;
        const bool grows = unsent == windows_.size() || !is_running(sent_.back()) ||
                           (unsent != 0 && share_minute(unsent - 1, unsent)) ||
                           minute_of(windows_[unsent].start_wall_time) == seconds_of(sent_.back().minute);
        for (auto row = sent_.rbegin(); (is_merged || grows) && row != sent_.rend(); ++row) {
            if (const std::size_t index = first_from(row->from);
                index < windows_.size() && windows_[index].start == row->from) {
                return &*row;
            }
        }
        return nullptr;
    }

    [[nodiscard]] PlannedMinute start_again(const MinuteHead& row) const {
        const std::size_t first = first_from(row.from);
        return {{.minute = row.minute,
                 .start = row.unsent != 0 ? row.start : windows_[first].start_wall_time,
                 .unsent = row.unsent},
                first};
    }

    [[nodiscard]] PlannedMinute start_after_sent() const {
        const std::size_t next = first_from(cursor_);
        std::size_t first = next;
        while (first < closed_ && windows_[first].start_wall_time < limits_.kept_since) {
            ++first;
        }
        if (first >= closed_) {
            return {.first = closed_};
        }
        const LocalWindow& window = windows_[first];
        PlannedMinute row = row_after(sent_.empty() ? DateTime{} : sent_.back().minute, first);
        const std::uint64_t reached =
            sent_.empty() ? limits_.earlier_position.value_or(window.position) : sent_.back().position;
        if (first == next && (sent_.empty() || window.start != cursor_) && window.position > reached) {
            row.unsent = window.position - reached;
            row.start = std::min(row.start - 1, sent_.empty() ? row.start : sent_.back().end);
        }
        return row;
    }

    /// Minutes only go forwards, even if the clock is set back.
    [[nodiscard]] PlannedMinute row_after(DateTime earlier, std::size_t first) const {
        const Nanoseconds start = windows_[first].start_wall_time;
        return {{.minute =
                     static_cast<DateTime>(std::max(minute_of(start), seconds_of(earlier) + minute_seconds)),
                 .start = start},
                first};
    }

    [[nodiscard]] Id source_of(std::size_t window) const {
        const Nanoseconds start = windows_[window].start;
        const auto row = std::ranges::upper_bound(sent_, start, {}, &MinuteHead::to);
        return row != sent_.end() && row->from <= start ? row->source : limits_.source;
    }

    /// A row that found its own minute taken, as when the labels changed, goes on through the one that it
    /// got.
    [[nodiscard]] bool takes(const PlannedMinute& row, std::size_t window) const {
        constexpr std::size_t max_windows_in_row = 1024;
        constexpr std::uint32_t max_lead = 10 * minute_seconds;
        const std::uint32_t first = minute_of(windows_[row.first].start_wall_time);
        const std::uint32_t last =
            seconds_of(row.minute) - first <= max_lead ? seconds_of(row.minute) : first;
        const std::uint32_t own = minute_of(windows_[window].start_wall_time);
        return first <= own && own <= last && source_of(window) == row.source &&
               window - row.first < max_windows_in_row;
    }

    void add_minutes(PlannedMinute row) {
        constexpr std::size_t max_rows = 240;
        while (row.first < closed_) {
            row.source = source_of(row.first);
            for (row.limit = row.first; row.limit < closed_ && takes(row, row.limit); ++row.limit) {
                const LocalWindow& window = windows_[row.limit];
                row.start = std::min(row.start, window.start_wall_time);
                row.end = std::max(row.end, window.start_wall_time + window.length);
            }
            row.from = windows_[row.first].start;
            row.to = windows_[row.limit - 1].end();
            row.position = windows_[row.limit - 1].end_position();
            plan_.minutes.push_back(row);
            if (row.limit == closed_) {
                return;
            }
            const PlannedMinute next = row_after(row.minute, row.limit);
            const PlannedMinute& first = plan_.minutes.front();
            const bool is_full = plan_.minutes.size() >= max_rows ||
                                 row.position - windows_[first.first].position >= limits_.max_samples;
            // A row that would be emptied, though it has windows, is sent too.
            const bool needs_next =
                covers(row, next.minute) || (!sent_.empty() && row.minute <= sent_.back().minute);
            // An insert is atomic only within a day's partition.
            if (row.to > cursor_ &&
                (day_of(next.minute) != day_of(first.minute) || (is_full && !needs_next))) {
                return;
            }
            row = next;
        }
    }

    [[nodiscard]] bool covers(const PlannedMinute& row, DateTime later) const {
        const bool ends_merged = windows_[row.limit - 1].length > 1500 * millisecond;
        return ends_merged && row.end > seconds_of(later) * second;
    }

    /// It includes rows that only an earlier oppush knew of, in case one is still on its way.
    void list_emptied() {
        std::set<DateTime> emptied;
        for (const MinuteHead& row : sent_) {
            if (row.from >= plan_.minutes.front().from) {
                emptied.insert(row.minute);
            }
        }
        for (const PlannedMinute& row : plan_.minutes) {
            const std::uint32_t end_of_hour = (seconds_of(row.minute) / 3600 + 1) * 3600;
            for (std::uint32_t covered = seconds_of(row.minute) + minute_seconds;
                 covered < end_of_hour && covers(row, static_cast<DateTime>(covered));
                 covered += minute_seconds) {
                emptied.insert(static_cast<DateTime>(covered));
            }
        }
        // Another oppush, with other labels, may have put the rest of this minute in the next one's row.
        if (plan_.minutes.front().from < cursor_) {
            emptied.insert(static_cast<DateTime>(seconds_of(sent_.back().minute) + minute_seconds));
        }
        for (const PlannedMinute& row : plan_.minutes) {
            emptied.erase(row.minute);
        }
        plan_.emptied.assign(emptied.begin(), emptied.end());
    }

    std::span<const LocalWindow> windows_;
    SentState state_;
    std::span<const MinuteHead> sent_;
    PlanLimits limits_;
    std::size_t closed_;  ///< How many windows can get no more rows.
    Nanoseconds cursor_;
    PushPlan plan_;
};

}  // namespace

PushPlan plan_push(const LocalRecording& recording, std::span<const MinuteHead> sent,
                   const PlanLimits& limits) {
    return Planner(recording, sent, limits).plan();
}

void note_sent(const PushPlan& plan, std::vector<MinuteHead>& sent) {
    std::erase_if(sent, [&](const MinuteHead& row) { return row.from >= plan.minutes.front().from; });
    sent.insert(sent.end(), plan.minutes.begin(), plan.minutes.end());
    sent.erase(sent.begin(),
               sent.end() - static_cast<std::ptrdiff_t>(std::min(sent.size(), max_remembered_minutes)));
}

}  // namespace op::fleet
