#include "libop/session/wait_accounts.h"

#include "libop/session/accounts.h"
#include "libop/session/elapsed.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {

std::optional<WaitAccounts> wait_accounts_of(std::span<const StoredRecording> recordings) {
    if (std::ranges::all_of(recordings, &std::string::empty, &Recording::wait_source)) {
        return std::nullopt;
    }
    const Accounts accounts = accounts_of(recordings);
    WaitAccounts waits;
    TaskTimes kernels;
    TaskTimes sampled;
    for (const TaskState state : task_states) {
        waits.measured[state] = accounts.count(fmt::format("wall.{}-ns", name_of(state)));
        kernels[state] = accounts.count(fmt::format("wall.kernel-{}-ns", name_of(state)));
    }
    for (const StoredRecording& recording : recordings) {
        if (recording.wait_source == "perf") {
            return waits;
        }
        for (std::size_t i = 0; i < recording.events.size(); ++i) {
            sampled[state_of(recording.events[i])] += recording.sampled[i].weight;
        }
    }
    waits.kernels = kernels;
    waits.sampled = sampled;
    return waits;
}

std::optional<Warning> check_wait_accounts(std::span<const StoredRecording> recordings) {
    const std::optional<WaitAccounts> waits = wait_accounts_of(recordings);
    if (!waits || !waits->kernels || !waits->sampled) {
        return std::nullopt;
    }
    const auto is_far_below = [](Nanoseconds part, Nanoseconds whole) {
        return part < whole - whole / 5 && whole - part > second / 2;
    };
    const Nanoseconds running = waits->measured[TaskState::running];
    if (const Nanoseconds charged = (*waits->kernels)[TaskState::running];
        is_far_below(charged, running) || is_far_below(running, charged)) {
        return Warning{"wall-mismatch",
                       fmt::format("the tasks were on a CPU for {}, and the scheduler charged them {}; most "
                                   "likely interrupts or a hypervisor took the difference",
                                   time_text(running), time_text(charged))};
    }
    const auto waiting = [](const TaskTimes& times) { return times.total() - times[TaskState::running]; };
    const Accounts accounts = accounts_of(recordings);
    if (is_far_below(waiting(*waits->sampled), waiting(waits->measured)) && accounts.filtered() == 0 &&
        accounts.count(counter_group::left_out) == 0) {
        return Warning{"low-wait-coverage",
                       fmt::format("the samples explain only {} of the {} that the tasks waited; "
                                   "'opreport --stats' shows what was lost",
                                   time_text(waiting(*waits->sampled)), time_text(waiting(waits->measured)))};
    }
    return std::nullopt;
}

}  // namespace op
