#include "pp/fleet/window_accounts.h"

#include <fmt/format.h>

namespace op::fleet {
namespace {

constexpr const char* user_account = "cpu.user-ns";
constexpr const char* system_account = "cpu.system-ns";
constexpr const char* sampling_account = "window.sampling-ns";

void for_each_of_event(std::size_t event, EventSum& sampled, EventTotal& total, auto visit) {
    constexpr std::array names{"counted",    "running-ns", "enabled-ns", "throttled-ns",
                               "overflowed", "profiled",   "missed"};
    static_assert(names.size() == EventTotal::members.size());
    visit(fmt::format("event.{}.samples", event), sampled.samples);
    visit(fmt::format("event.{}.weight", event), sampled.weight);
    for (std::size_t i = 0; i < names.size(); ++i) {
        visit(fmt::format("event.{}.{}", event, names.at(i)), total.*EventTotal::members.at(i));
    }
}

}  // namespace

NamedAccounts name_accounts(const Window& window, const std::vector<EventSum>& sampled) {
    NamedAccounts accounts{
        {windows_account, 1}, {length_account, window.length}, {sampling_account, window.sampling_time}};
    if (window.charged) {
        accounts[user_account] = window.charged->user;
        accounts[system_account] = window.charged->system;
    }
    for (std::size_t event = 0; event < sampled.size(); ++event) {
        EventSum sum = sampled[event];
        EventTotal total = event < window.events.size() ? window.events[event] : EventTotal{};
        for_each_of_event(event, sum, total, [&](const std::string& name, std::uint64_t value) {
            if (value != 0) {
                accounts[name] = value;
            }
        });
    }
    for (const NamedCount& counter : window.counters) {
        accounts[counter.name] += counter.count;
    }
    return accounts;
}

void set_accounts(StoredRecording& recording, NamedAccounts accounts) {
    const auto take = [&](const std::string& name) {
        const auto entry = accounts.extract(name);
        return entry ? entry.mapped() : 0;
    };
    if (accounts.contains(user_account)) {
        recording.charged = CpuTime{take(user_account), take(system_account)};
    }
    take(windows_account);
    recording.duration = take(length_account);
    recording.sampling_time = take(sampling_account);
    for (std::size_t event = 0; event < recording.events.size(); ++event) {
        for_each_of_event(event, recording.sampled[event], recording.event_totals[event],
                          [&](const std::string& name, std::uint64_t& value) { value = take(name); });
    }
    recording.counters = std::move(accounts);
}

}  // namespace op::fleet
