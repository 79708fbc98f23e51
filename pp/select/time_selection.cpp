#include "pp/select/time_selection.h"

#include "libop/base/quantity.h"
#include "libop/base/text.h"
#include "libop/base/tool.h"
#include "libop/session/wall_span.h"
#include "pp/select/typed_time.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

namespace op {
namespace {

using Kind = TypedTime::Kind;

std::string_view without_quotes(std::string_view text) {
    text = trim(text);
    const bool is_quoted =
        text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
    return is_quoted ? text.substr(1, text.size() - 2) : text;
}

class SpanResolver {
public:
    SpanResolver(std::string_view text, const std::vector<WallSpan>& covered, Nanoseconds now)
        : text_(text), covered_(&covered), now_(now) {
        text = without_quotes(text);
        const std::size_t dots = text.find("..");
        from_ = parse(text.substr(0, dots));
        if (dots != std::string_view::npos) {
            to_ = parse(text.substr(dots + 2));
        } else if (from_.looks_like_span) {
            throw Error(fmt::format("time:{} may be a span, or a time and its zone", text_),
                        "Write a span as time:09:00..10:00, and a zone as time:09:00-1000.");
        } else if (from_.is_whole_day) {
            to_ = from_;
        } else if (from_.kind != Kind::ago || from_.value == 0) {  // "-10m" is the last ten minutes.
            is_single_ = true;
        }
        if (from_.kind == Kind::after ||
            (from_.kind == Kind::open && (is_single_ || to_.kind == Kind::after))) {
            throw malformed(fmt::format("time:{} has no start", text_));
        }
        if (to_.is_whole_day) {
            to_.value = day;
        }
    }

    [[nodiscard]] WallSpan resolve() const {
        if (from_.kind == Kind::open) {
            return {0, to_.lacks_date() ? nearest_bound(to_, false) : end_after(0)};
        }
        if (from_.lacks_date() && to_.kind == Kind::open && !is_single_) {
            return {nearest_bound(from_, true), end_of_time};
        }
        check_not_reversed();
        std::optional<WallSpan> latest;
        const std::vector<Nanoseconds> candidates = starts();
        for (const Nanoseconds from : std::views::reverse(candidates)) {
            const Nanoseconds to = end_after(from);
            const bool is_one_time = to == from && to_.value == from_.value;
            const WallSpan span{from, is_one_time ? later_by(from, from_.precision) : to};
            if (span.from >= span.to) {
                continue;
            }
            if (overlaps(*covered_, span)) {
                return span;
            }
            if (!latest ||
                (from_.lacks_date() && from_.date_of(latest->from) > from_.date_of(last_moment()))) {
                latest = span;
            }
        }
        if (!latest) {
            throw is_single_ ? Error(fmt::format("time:{} does not exist in the local time zone", text_),
                                     "The clocks went forward then. Give a time before or after.")
                             : reversed();
        }
        return *latest;
    }

private:
    static Error malformed(const std::string& cause) {
        return Error(
            cause,
            "Write time:FROM..TO, where either end may be left out, or one time alone:\n"
            "time:03:12, time:03:10..03:15:30, time:2026-12-25T23:50..+20m, time:-10m.., time:-2h..-1h");
    }

    [[nodiscard]] Error reversed() const {
        return Error(fmt::format("time:{} ends before it begins", text_),
                     "Put the earlier time first, as in time:-2h..-1h. For nearly a whole day, give dates.");
    }

    [[nodiscard]] TypedTime parse(std::string_view text) const {
        const std::optional<TypedTime> time = parse_typed_time(without_quotes(text), now_);
        if (!time) {
            throw malformed(fmt::format("'{}' in time:{} is not a time", trim(text), text_));
        }
        return *time;
    }

    /// "22:00..06:00" crosses midnight, but "03:15..03:12" is probably a typo.
    void check_not_reversed() const {
        if (from_.lacks_date() && to_.lacks_date() && from_.offset == to_.offset && to_.value < from_.value &&
            from_.value - to_.value <= hour) {
            throw reversed();
        }
    }

    [[nodiscard]] Nanoseconds last_moment() const { return covered_->empty() ? now_ : covered_->back().to; }

    /// The instants that `time` can mean, in order. It must not be a time of day without a date.
    [[nodiscard]] std::vector<Nanoseconds> fixed_times(const TypedTime& time) const {
        if (time.kind == Kind::calendar) {
            return is_single_ ? time.occurrences_on(time.date.value_or(0))
                              : time.bounds_on(time.date.value_or(0));
        }
        return {time.kind == Kind::ago ? now_ - std::min(now_, time.value) : time.value};
    }

    /// The instants that a time of day without a date can mean, on the days around `moments`, in order.
    [[nodiscard]] std::vector<Nanoseconds> times_near(const TypedTime& time,
                                                      const std::vector<WallSpan>& moments) const {
        // Only the latest occurrence is wanted, so the last few days of a long recording are enough.
        constexpr std::int64_t max_days = 2;
        std::set<std::int64_t> dates;
        for (const WallSpan& span : moments) {
            const std::int64_t last = time.date_of(span.to);
            for (auto date = std::max(time.date_of(span.from), last - max_days) - 1; date <= last + 1;
                 ++date) {
                dates.insert(date);
            }
        }
        std::vector<Nanoseconds> times;
        for (const std::int64_t date : dates) {
            std::ranges::copy(is_single_ ? time.occurrences_on(date) : time.bounds_on(date),
                              std::back_inserter(times));
        }
        return times;
    }

    [[nodiscard]] std::vector<Nanoseconds> starts() const {
        if (!from_.lacks_date()) {
            return fixed_times(from_);
        }
        if (is_single_ || to_.lacks_date() || to_.kind == Kind::after) {
            return times_near(from_, covered_->empty() ? std::vector<WallSpan>{{now_, now_}} : *covered_);
        }
        const Nanoseconds end = fixed_times(to_).back();
        std::vector<Nanoseconds> times = times_near(from_, {{end, end}});
        std::erase_if(times, [&](Nanoseconds time) { return time >= end; });
        return times.empty() ? times : std::vector{times.back()};
    }

    /// The end of the span that starts at `from`. It is before `from` if the span is reversed.
    [[nodiscard]] Nanoseconds end_after(Nanoseconds from) const {
        if (is_single_ || to_.kind == Kind::after) {
            return later_by(from, is_single_ ? from_.precision : to_.value);
        }
        if (to_.kind == Kind::open) {
            return end_of_time;
        }
        const std::vector<Nanoseconds> ends =
            to_.lacks_date() ? times_near(to_, {{from, from}}) : fixed_times(to_);
        const auto end = std::ranges::lower_bound(ends, from);
        return end != ends.end() ? *end : ends.back();
    }

    /// Resolves "TIME.." or "..TIME": the latest occurrence within the session, or else that on its last day.
    [[nodiscard]] Nanoseconds nearest_bound(const TypedTime& time, bool is_start) const {
        const Nanoseconds last = last_moment();
        const Nanoseconds first = covered_->empty() ? last : covered_->front().from;
        const std::vector<Nanoseconds> times = times_near(time, {{last, last}});
        const auto next = std::ranges::upper_bound(times, last);
        if (next == times.begin() || next == times.end()) {
            return last;
        }
        const Nanoseconds before = *std::prev(next);
        if (before >= first) {
            return before;
        }
        // Cross midnight if it is near: "23:00.." includes a session at 00:30, and "..01:00" one at 23:30.
        constexpr Nanoseconds near = 6 * hour;
        if (time.value != day && time.date_of(before) == time.date_of(last)) {
            return !is_start && *next - last < near && *next <= now_ ? *next : before;
        }
        return is_start && first - before < near ? before : *next;
    }

    std::string_view text_;
    const std::vector<WallSpan>* covered_;
    Nanoseconds now_;
    TypedTime from_;
    TypedTime to_;
    bool is_single_ = false;
};

}  // namespace

WallSpan resolve_time_span(std::string_view text, const std::vector<WallSpan>& covered, Nanoseconds now) {
    return SpanResolver(text, covered, now).resolve();
}

std::vector<std::string> split_time_spans(std::string_view text) {
    constexpr std::size_t max_length = 1024;
    if (text.size() > max_length) {
        throw Error(fmt::format("the value of time: is longer than {} bytes", max_length),
                    "Give fewer spans.");
    }
    const auto check = [](std::string_view span) {
        std::ignore = resolve_time_span(span, {}, wall_clock_now());
    };
    try {
        check(text);  // A comma can also begin a fraction of a second.
        return {std::string(text)};
    } catch (const Error&) {
        std::vector<std::string> spans = split_list(text);
        if (spans.size() < 2) {
            throw;
        }
        std::ranges::for_each(spans, check);
        return spans;
    }
}

SpanChooser span_chooser_of(const Specification& specification, Nanoseconds now) {
    if (specification.times.empty()) {
        return {};
    }
    return [times = specification.times, now](const std::vector<WallSpan>& covered) {
        std::vector<WallSpan> spans;
        spans.reserve(times.size());
        for (const std::string& text : times) {
            spans.push_back(resolve_time_span(text, covered, now));
        }
        return spans;
    };
}

void announce_span(const Session& session) {
    if (session.span) {
        notice("using the time span " + used_span_text(*session.span));
    }
}

}  // namespace op
