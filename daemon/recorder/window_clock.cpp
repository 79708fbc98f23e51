#include "daemon/recorder/window_clock.h"

#include <algorithm>
#include <utility>

namespace op {
namespace {

/// Moves `mark` up to `total`, and returns by how much. Some of the kernel's totals can step back.
std::uint64_t advance(std::uint64_t& mark, std::uint64_t total) {
    const std::uint64_t growth = total - std::min(total, mark);
    mark += growth;
    return growth;
}

}  // namespace

Window WindowClock::cut(RunningTotals now, bool was_sampling) {
    Window window{.start = elapsed(), .start_wall_time = std::exchange(last_.wall_time, now.wall_time)};
    window.length = advance(last_.time, now.time);
    window.sampling_time = was_sampling ? window.length : 0;
    last_.events.resize(now.events.size());
    for (std::size_t i = 0; i < now.events.size(); ++i) {
        EventTotal& growth = window.events.emplace_back();
        for (const auto member : EventTotal::members) {
            growth.*member = advance(last_.events[i].*member, now.events[i].*member);
        }
    }
    if (now.charged && last_.charged) {
        const CpuTime charged{advance(last_.charged->user, now.charged->user),
                              advance(last_.charged->system, now.charged->system)};
        window.charged = was_sampling ? std::optional(charged) : std::nullopt;
    } else if (now.charged) {
        last_.charged = now.charged;
    }
    return window;
}

}  // namespace op
