#include "pp/waits/idle_waits.h"

#include "pp/profile/family.h"
#include "pp/waits/wait_names.h"

#include <algorithm>
#include <array>
#include <map>

namespace op {
namespace {

/// As opposed to a condition variable or a semaphore, which wait in the same system call.
bool is_for_mutex(const Profile& profile, const WaitStack& stack) {
    constexpr auto words =
        std::to_array<std::string_view>({"mutex", "Mutex", "rwlock", "rwsem", "_lock_", "flock"});
    for (CallId call = stack.innermost; call != CallId::none; call = profile.calls[call].caller) {
        const Place& place = place_of(profile, call);
        const std::string_view full_name = profile.functions[place.function].name;
        const std::string_view name = full_name.substr(0, full_name.find_first_of("(<"));
        if (std::ranges::any_of(words,
                                [&](auto word) { return name.find(word) != std::string_view::npos; })) {
            return true;
        }
        if (call == stack.asker) {
            break;
        }
    }
    return false;
}

/// The share of a thread's life from which such a wait counts as idle.
double idle_share(WaitReason reason) {
    switch (reason) {
        case WaitReason::lock:
            return 0.5;
        case WaitReason::poll:
        case WaitReason::network:
        case WaitReason::pipe:
        case WaitReason::sleep:
        case WaitReason::other:
            return 0.9;
        default:
            return 2;
    }
}

}  // namespace

IdleWaits::Key IdleWaits::key_of(const WaitEntry& entry) const {
    const CallId asker = outside_wrappers(*profile_, entry.stack.asker);
    return {entry.task, profile_->frames[profile_->calls[asker].frame].function,
            profile_->session.causes[entry.cause].reason};
}

bool IdleWaits::includes(const WaitEntry& entry) const {
    const std::optional<FleetFacts>& fleet = profile_->session.fleet;
    return fleet ? fleet->idle_causes[number_of(entry.cause)] : idle_.contains(key_of(entry));
}

IdleWaits::IdleWaits(const Profile& profile) : profile_(&profile) {
    if (profile.session.fleet) {  // It has no tasks, so its hosts have judged.
        return;
    }
    std::map<Key, Nanoseconds> weights;
    for (const WaitEntry& entry : profile.waits.entries) {
        const Key key = key_of(entry);
        if (std::get<WaitReason>(key) != WaitReason::lock || !is_for_mutex(profile, entry.stack)) {
            weights[key] += entry.weight;
        }
    }
    for (const auto& [key, weight] : weights) {
        const auto& [task, place, reason] = key;
        const auto life = static_cast<double>(profile.waits.task_times[number_of(task)].total());
        const Task& known = profile.session.tasks[task];
        const bool slept_and_left = reason == WaitReason::sleep && known.process == task && known.exit;
        if (!is_command(profile.session, known) && !slept_and_left &&
            static_cast<double>(weight) >= idle_share(reason) * life) {
            idle_.insert(key);
        }
    }
    keep_awaited_tasks();
}

void IdleWaits::keep_awaited_tasks() {
    // Each round can reach one link further along a chain of tasks that wait for each other.
    constexpr int max_rounds = 8;
    for (int round = 0; round < max_rounds; ++round) {
        std::vector<Nanoseconds> awaited = profile_->waits.awaited;
        for (const auto* entries : {&profile_->waits.entries, &profile_->waits.late_wakes}) {
            for (const WaitEntry& entry : *entries) {
                Nanoseconds& time = awaited[number_of(awaited_task(profile_->session, entry.cause))];
                time -= includes(entry) ? std::min(time, entry.weight) : 0;
            }
        }
        // Far more than a pool's thread is waited for when it is told to end.
        const auto is_awaited = [&](const Key& key) {
            const std::uint32_t task = number_of(std::get<TaskId>(key));
            return awaited[task] > profile_->waits.task_times[task].total() / 10;
        };
        // Of threads that sleep side by side, only the first to finish is seen to be waited for.
        const auto peers_of = [&](const Key& key) {
            return Key{profile_->session.tasks[std::get<TaskId>(key)].process, std::get<PlaceId>(key),
                       std::get<WaitReason>(key)};
        };
        std::set<Key> awaited_sleeps;
        for (const WaitEntry& entry : profile_->waits.entries) {
            if (const Key key = key_of(entry);
                std::get<WaitReason>(key) == WaitReason::sleep && is_awaited(key)) {
                awaited_sleeps.insert(peers_of(key));
            }
        }
        const auto is_busy = [&](const Key& key) {
            return is_awaited(key) || awaited_sleeps.contains(peers_of(key));
        };
        if (std::erase_if(idle_, is_busy) == 0) {
            return;
        }
    }
}

}  // namespace op
