#include "libop/session/session.h"

#include "libop/session/accounts.h"

#include <algorithm>

namespace op {

std::string Image::build_identity() const {
    return required_time ? std::to_string(*required_time) + path : hash();
}

StoredRecording::StoredRecording(const Recording& recording)
    : Recording(recording), sampled(events.size()), event_totals(events.size()) {}

void StoredRecording::add(const Window& window) {
    if (window.length != 0) {
        windows.push_back({window.start, window.length, window.start_wall_time, window.sampling_time != 0});
    }
    duration = std::max(duration, window.start + window.length);
    sampling_time += window.sampling_time;
    for (std::size_t i = 0; i < std::min(window.events.size(), event_totals.size()); ++i) {
        event_totals[i] += window.events[i];
    }
    if (window.charged) {
        const CpuTime before = charged.value_or(CpuTime{});
        charged = CpuTime{before.user + window.charged->user, before.system + window.charged->system};
    }
    for (const NamedCount& counter : window.counters) {
        counters[counter.name] += counter.count;
    }
}

void StoredRecording::add(const SampleBlock& block) {
    if (!block.has_samples()) {
        return;
    }
    EventSum sum = sampled.at(block.event);
    for (const SampleRow& row : block.rows) {
        sum.samples += row.samples;
        sum.weight += row.weight;
    }
    sampled[block.event] = sum;
}

std::uint64_t Session::counted(std::string_view prefix) const {
    return accounts_of(recordings).count(prefix);
}

Separation Session::separation() const {
    Separation any;
    for (const StoredRecording& recording : recordings) {
        any.library |= recording.separation.library;
        any.kernel |= recording.separation.kernel;
        any.thread |= recording.separation.thread;
        any.cpu |= recording.separation.cpu;
    }
    return any;
}

void Session::warn(Warning warning) {
    // A file can hold any number of warnings. Past the limit, only the first of each code is kept.
    constexpr std::size_t max_warnings = 1000;
    if (warnings.size() >= max_warnings &&
        (warnings.size() >= 2 * max_warnings ||
         std::ranges::count(warnings, warning.code, &Warning::code) != 0)) {
        warning = {"more-warnings", "there are more warnings like these, which are not shown"};
    }
    if (std::ranges::find(warnings, warning) == warnings.end()) {
        warnings.push_back(std::move(warning));
    }
}

}  // namespace op
