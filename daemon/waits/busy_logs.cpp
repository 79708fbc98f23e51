#include "daemon/waits/busy_logs.h"

#include <algorithm>
#include <ranges>
#include <vector>

namespace op {

void count_running_tasks(std::span<const opkin_cpu_log> logs, std::span<Sample> samples) {
    if (samples.empty()) {
        return;
    }
    std::vector<Sample*> in_order;
    std::vector<bool> was_sampled(logs.size());
    for (Sample& sample : samples) {
        in_order.push_back(&sample);
        was_sampled[std::min<std::size_t>(sample.cpu, logs.size() - 1)] = true;
    }
    std::ranges::sort(in_order, {}, &Sample::time);

    // By sample: how the number differs from that at the sample before.
    std::vector<int> steps(in_order.size() + 1);
    for (std::size_t cpu = 0; cpu < logs.size(); ++cpu) {
        const std::uint64_t count = __atomic_load_n(&logs[cpu].count, __ATOMIC_ACQUIRE);
        if (count == 0) {  // It has had the same task all along.
            steps.front() += was_sampled[cpu] ? 1 : 0;
            continue;
        }
        const auto entry = [&](std::uint64_t index) { return logs[cpu].times[index % OPKIN_BUSY_LOG_SIZE]; };
        constexpr std::uint64_t max_entries =
            OPKIN_BUSY_LOG_SIZE * 7 / 8;  // The rest may be overwritten now.
        const auto kept = std::views::iota(count - std::min(count, max_entries), count);
        const auto first = std::ranges::upper_bound(kept, in_order.front()->time, {}, entry);
        const bool was_busy = first != kept.begin() ? entry(first[-1]) % 2 == 1 : entry(*first) % 2 == 0;
        int busy = was_busy ? 1 : 0;
        steps.front() += busy;
        auto next = in_order.begin();
        for (auto index = first; index != kept.end() && next != in_order.end(); ++index) {
            next = std::ranges::lower_bound(next, in_order.end(), entry(*index), {}, &Sample::time);
            const auto is_busy = static_cast<int>(entry(*index) % 2);
            steps[static_cast<std::size_t>(next - in_order.begin())] +=
                is_busy - std::exchange(busy, is_busy);
        }
    }
    int running = 0;
    for (std::size_t i = 0; i < in_order.size(); ++i) {
        running += steps[i];
        in_order[i]->running_tasks = static_cast<std::uint16_t>(std::max(running, 1));
    }
}

}  // namespace op
