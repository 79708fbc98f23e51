#include "libop/session/wall_span.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {

bool overlaps(std::span<const WallSpan> spans, const WallSpan& span) {
    return std::ranges::any_of(spans, [&](const WallSpan& other) {
        return span.from < other.to && other.from < std::max(span.to, later_by(span.from, 1));
    });
}

std::vector<WallSpan> joined(std::vector<WallSpan> spans, Nanoseconds gap) {
    std::ranges::sort(spans, {}, &WallSpan::from);
    std::vector<WallSpan> wholes;
    for (const WallSpan& span : spans) {
        if (wholes.empty() || span.from > later_by(wholes.back().to, gap)) {
            wholes.push_back(span);
        }
        wholes.back().to = std::max(wholes.back().to, span.to);
    }
    return wholes;
}

std::string wall_time_text(Nanoseconds time) {
    const auto seconds = static_cast<std::time_t>(time / second);
    std::tm local{};
    tzset();
    localtime_r(&seconds, &local);
    const long minutes = std::abs(local.tm_gmtoff) / 60;
    return fmt::format("{}-{:02}-{:02} {:02}:{:02}:{:02}.{:03} {}{:02}:{:02}", local.tm_year + 1900,
                       local.tm_mon + 1, local.tm_mday, local.tm_hour, local.tm_min, local.tm_sec,
                       time % second / millisecond, local.tm_gmtoff < 0 ? '-' : '+', minutes / 60,
                       minutes % 60);
}

std::string span_text(const WallSpan& span) {
    if (span.to == end_of_time) {
        return wall_time_text(span.from) + " onwards";
    }
    return fmt::format("{} to {}", span.from == 0 ? "up" : wall_time_text(span.from),
                       wall_time_text(span.to));
}

std::string used_span_text(const UsedSpan& span) {
    return fmt::format("{} ({:.1f} s in {} window{})", span_text(span),
                       static_cast<double>(span.recorded) / second, span.windows,
                       span.windows == 1 ? "" : "s");
}

std::string pruned_text(const PrunedPart& pruned) {
    return fmt::format("{} samples from before {} were dropped by --max-size or --max-age", pruned.samples,
                       wall_time_text(pruned.until));
}

}  // namespace op
