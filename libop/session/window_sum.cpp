#include "libop/session/window_sum.h"

#include <algorithm>

namespace op {

void add_counter(std::vector<NamedCount>& counters, const NamedCount& more) {
    const auto known = std::ranges::find(counters, more.name, &NamedCount::name);
    if (known != counters.end()) {
        known->count += more.count;
    } else {
        counters.push_back(more);
    }
}

void extend(Window& window, const Window& next) {
    window.length = next.start + next.length - window.start;
    window.sampling_time += next.sampling_time;
    window.events.resize(std::max(window.events.size(), next.events.size()));
    for (std::size_t i = 0; i < next.events.size(); ++i) {
        window.events[i] += next.events[i];
    }
    if (next.charged) {
        const CpuTime before = window.charged.value_or(CpuTime{});
        window.charged = CpuTime{before.user + next.charged->user, before.system + next.charged->system};
    }
    for (const NamedCount& counter : next.counters) {
        add_counter(window.counters, counter);
    }
    window.stored_samples = window.stored_samples && next.stored_samples
                                ? std::optional(*window.stored_samples + *next.stored_samples)
                                : std::nullopt;
}

}  // namespace op
