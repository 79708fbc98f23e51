#include "libop/reader/recorded_windows.h"

#include <algorithm>

namespace op {
namespace {

Nanoseconds end_of(const Window& window) {
    return later_by(window.start, window.length);
}

WallSpan wall_span_of(const Window& window) {
    return {window.start_wall_time, later_by(window.start_wall_time, window.length)};
}

std::uint64_t excess(std::uint64_t amount, std::uint64_t base) {
    return amount - std::min(amount, base);
}

}  // namespace

Window pruned_note(const PrunedPart& pruned) {
    const std::string group(counter_group::pruned);
    return {.start_wall_time = pruned.until,
            .counters{{group + "samples", pruned.samples}, {group + "windows", pruned.windows}}};
}

Window missing_note(std::uint64_t samples) {
    return {.counters{{std::string(counter_group::missing) + "samples", samples}}};
}

void RecordedWindows::add(Window window, bool is_settled) {
    if (window.length == 0 && window.start_wall_time == 0) {
        notes_.push_back(std::move(window));
    } else {
        listed_.push_back({std::move(window), is_settled});
    }
}

Nanoseconds RecordedWindows::arrange(Nanoseconds start_wall_time) {
    std::ranges::stable_sort(listed_, {}, [](const Listed& listed) {
        return std::pair(listed.window.start, listed.window.length);
    });
    if (start_wall_time == 0 && !listed_.empty()) {
        start_wall_time = excess(listed_.front().window.start_wall_time, listed_.front().window.start);
    }
    return start_wall_time_ = start_wall_time;
}

void RecordedWindows::choose(std::vector<WallSpan> spans) {
    // A block of JIT code has the time of its samples, but is stored with the window that counted them.
    constexpr Nanoseconds max_lateness = 5 * second;
    spans_ = std::move(spans);
    Nanoseconds needed_until = 0;
    for (std::size_t i = 0; i < listed_.size(); ++i) {
        const Window& window = listed_[i].window;
        listed_[i].is_chosen = overlaps(spans_, wall_span_of(window));

        // Unlisted blocks can lie anywhere between a window and the next.
        const bool is_last = i + 1 == listed_.size();
        const WallSpan with_gaps{
            i == 0 ? 0 : window.start_wall_time,
            is_last ? end_of_time
                    : later_by(window.start_wall_time, listed_[i + 1].window.start - window.start)};
        if (listed_[i].is_chosen || overlaps(spans_, with_gaps)) {
            listed_[i == 0 ? i : i - 1].is_needed = listed_[i].is_needed =
                listed_[is_last ? i : i + 1].is_needed = true;
            needed_until = window.start + window.length + max_lateness;
        }
        listed_[i].is_needed |= window.start < needed_until;
    }
}

std::vector<WallSpan> RecordedWindows::needed_times() const {
    if (listed_.empty()) {
        return {{0, end_of_time}};
    }
    std::vector<WallSpan> times;
    for (std::size_t i = 0; i < listed_.size(); ++i) {
        if (listed_[i].is_needed) {
            times.push_back({i == 0 ? 0 : listed_[i].window.start,
                             i + 1 == listed_.size() ? end_of_time : listed_[i + 1].window.start});
        }
    }
    return joined(std::move(times), 0);
}

RecordedWindows::Totals RecordedWindows::totals(const std::function<bool(const Listed&)>& counts) const {
    Totals sum;
    for (const Listed& listed : listed_) {
        if (listed.window.stored_samples && counts(listed)) {
            sum = {sum.stored + *listed.window.stored_samples, sum.found + listed.found};
        }
    }
    return sum;
}

bool RecordedWindows::found_all_needed() const {
    const auto is_uncounted = [](const Listed& listed) {
        return listed.is_needed && !listed.window.stored_samples;
    };
    const auto [stored, found] = totals(&Listed::is_needed);
    return found == stored && std::ranges::none_of(listed_, is_uncounted);
}

void RecordedWindows::skip_unneeded() {
    for (Listed& listed : listed_) {
        if (!listed.is_needed) {
            listed.window.stored_samples.reset();
        }
    }
}

std::size_t RecordedWindows::begun_by(Nanoseconds time) const {
    const auto next =
        std::ranges::upper_bound(listed_, time, {}, [](const Listed& listed) { return listed.window.start; });
    return static_cast<std::size_t>(next - listed_.begin());
}

RecordedWindows::Listed* RecordedWindows::holder_of(Nanoseconds time) {
    const std::size_t begun = begun_by(time);
    if (begun == 0) {
        return nullptr;
    }
    Listed& last = listed_[begun - 1];
    return time < end_of(last.window) || time == last.window.start ? &last : nullptr;
}

Nanoseconds RecordedWindows::wall_time_of(Nanoseconds time) const {
    const std::size_t begun = begun_by(time);
    if (begun == 0) {
        return later_by(start_wall_time_, time);
    }
    const Window& window = listed_[begun - 1].window;
    return later_by(window.start_wall_time, time - window.start);
}

bool RecordedWindows::admit(const SampleBlock& block) {
    const std::uint64_t samples = block.samples();
    if (Listed* holder = holder_of(block.window_start)) {
        holder->found += samples;
        return holder->is_chosen;
    }
    unlisted_samples_ += samples;
    const Nanoseconds from = wall_time_of(block.window_start);
    if (!spans_.empty() && !overlaps(spans_, {from, later_by(from, block.window_length)})) {
        return false;
    }
    chosen_unlisted_samples_ += samples;
    Nanoseconds& end = chosen_unlisted_[block.window_start];
    end = std::max(end, later_by(block.window_start, block.window_length));
    return true;
}

void RecordedWindows::leave_out(const SampleBlock& block, std::uint64_t samples) {
    if (Listed* holder = holder_of(block.window_start)) {
        holder->left_out += samples;
    }
}

void RecordedWindows::for_each_chosen(const std::function<void(const Window&)>& visit) const {
    for (const Listed& listed : listed_) {
        if (listed.is_chosen) {
            visit(listed.window);
        }
    }
    std::ranges::for_each(notes_, visit);
}

std::vector<Window> RecordedWindows::copies() const {
    std::vector<Window> windows;
    for (const Listed& listed : listed_) {
        if (listed.is_chosen) {
            windows.emplace_back(listed.window).stored_samples = excess(listed.found, listed.left_out);
        }
    }
    windows.insert(windows.end(), notes_.begin(), notes_.end());
    return windows;
}

bool RecordedWindows::has_chosen() const {
    return std::ranges::any_of(listed_, &Listed::is_chosen);
}

std::vector<WallSpan> RecordedWindows::covered() const {
    std::vector<WallSpan> spans;
    for (const Listed& listed : listed_) {
        if (listed.window.start_wall_time != 0) {
            spans.push_back(wall_span_of(listed.window));
        }
    }
    return spans;
}

Nanoseconds RecordedWindows::duration() const {
    return listed_.empty() ? 0 : end_of(listed_.back().window);
}

Nanoseconds RecordedWindows::end_of_choice() const {
    const auto last = std::ranges::find_if(listed_.rbegin(), listed_.rend(), &Listed::is_chosen);
    if (last == listed_.rend() || last == listed_.rbegin()) {
        return end_of_time;
    }
    return std::prev(last)->window.start;
}

std::vector<WallSpan> RecordedWindows::chosen_times() const {
    std::vector<WallSpan> times;
    for (const Listed& listed : listed_) {
        if (listed.is_chosen) {
            times.push_back({listed.window.start, end_of(listed.window)});
        }
    }
    for (const auto& [start, end] : chosen_unlisted_) {
        times.push_back({start, end});
    }
    return joined(std::move(times), 0);
}

void RecordedWindows::add_to(UsedSpan& used) const {
    const auto add = [&](Nanoseconds from, Nanoseconds length) {
        used.from = used.windows++ == 0 ? from : std::min(used.from, from);
        used.to = std::max(used.to, later_by(from, length));
        used.recorded = later_by(used.recorded, length);
    };
    for (const Listed& listed : listed_) {
        if (listed.is_chosen) {
            add(listed.window.start_wall_time, listed.window.length);
        }
    }
    Nanoseconds reached = 0;  // Blocks of generated code are shorter, and overlap the others.
    for (const auto& [start, end] : chosen_unlisted_) {
        if (const Nanoseconds from = std::max(start, reached); end > from || reached == 0) {
            add(wall_time_of(from), end - from);
            reached = end;
        }
    }
}

/// Compares totals, since a late sample of generated code is stored with the window after its own.
std::uint64_t RecordedWindows::missing_samples(bool lists_all) const {
    const std::uint64_t unlisted = lists_all ? unlisted_samples_ : 0;
    const Totals all = totals(&Listed::is_settled);
    const Totals in_span = totals([](const Listed& listed) { return listed.is_settled && listed.is_chosen; });
    return std::min(excess(all.stored, all.found + unlisted),
                    excess(in_span.stored, in_span.found + unlisted));
}

std::uint64_t RecordedWindows::surplus_samples() const {
    const auto [stored, found] = totals([](const Listed&) { return true; });
    return excess(found, stored);
}

std::uint64_t RecordedWindows::unaccounted_samples() const {
    constexpr Nanoseconds more_than_a_window = 1500 * millisecond;
    return !chosen_unlisted_.empty() &&
                   chosen_unlisted_.rbegin()->first - chosen_unlisted_.begin()->first > more_than_a_window
               ? chosen_unlisted_samples_
               : 0;
}

}  // namespace op
