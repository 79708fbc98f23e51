#include "pp/waits/wait_list.h"

#include "pp/waits/idle_waits.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace op {
namespace {

class WaitSum {
public:
    explicit WaitSum(const Profile& profile) : profile_(&profile) {}

    void add(const WaitEntry& entry, CallId asker) {
        const WaitCause& cause = profile_->session.causes[entry.cause];
        weight_ += entry.weight;
        if (!profile_->session.fleet) {
            tasks_.insert(entry.task);
        }
        callers_[profile_->calls[asker].caller] += entry.weight;
        if (cause.waker != WakerKind::none) {
            causes_[entry.cause] += entry.weight;
        } else if (cause.reason != WaitReason::cpu) {
            not_woken_ += entry.weight;
        }
    }

    /// Only as much as was counted, since the wait may have begun before the span.
    void add_late_wake(const WaitEntry& entry) {
        if (const Nanoseconds weight = std::min(entry.weight, not_woken_); weight != 0) {
            not_woken_ -= weight;
            causes_[entry.cause] += weight;
        }
    }

    void fill(WaitRow& row) const {
        row.weight = weight_;
        row.not_woken = not_woken_;
        for (const TaskId task : tasks_) {
            row.threads += std::max(profile_->session.tasks[task].folded, 1U);
        }
        std::map<std::vector<std::string>, Nanoseconds> by_names;
        for (const auto& [caller, weight] : callers_) {
            by_names[brief_names_from(*profile_, caller)] += weight;
        }
        for (const auto& [names, weight] : by_names) {
            row.callers.push_back({names, weight});
        }
        std::ranges::stable_sort(row.callers, std::greater(), &CallerShare::weight);
        row.wakers = wakers();
    }

private:
    [[nodiscard]] std::vector<WakerShare> wakers() const {
        std::vector<std::pair<CauseId, Nanoseconds>> causes(causes_.begin(), causes_.end());
        std::ranges::stable_sort(causes, std::greater(), &std::pair<CauseId, Nanoseconds>::second);
        std::map<WakerName, std::size_t> positions;
        std::vector<WakerShare> shares;
        for (const auto& [cause, weight] : causes) {
            const auto [entry, is_new] = positions.try_emplace(waker_of(*profile_, cause), shares.size());
            if (is_new) {
                shares.push_back({entry->first, 0, profile_->waits.wakers[number_of(cause)]});
            }
            shares[entry->second].weight += weight;
        }
        std::ranges::stable_sort(shares, std::greater(), &WakerShare::weight);
        return shares;
    }

    const Profile* profile_;
    Nanoseconds weight_ = 0;
    Nanoseconds not_woken_ = 0;
    std::set<TaskId> tasks_;
    std::map<CallId, Nanoseconds> callers_;
    std::map<CauseId, Nanoseconds> causes_;
};

}  // namespace

std::vector<WaitRow> list_waits(const Profile& profile) {
    const IdleWaits idle(profile);
    using Key = std::tuple<std::string, std::string, ImageId, WaitReason, bool, std::string>;
    std::map<Key, WaitSum> sums;
    const auto key_of = [&](const WaitEntry& entry, CallId asker) {
        return Key{profile.texts[entry.comm],      name_of(profile, asker),
                   place_of(profile, asker).image, profile.session.causes[entry.cause].reason,
                   idle.includes(entry),           profile.texts[entry.host]};
    };
    for (const WaitEntry& entry : profile.waits.entries) {
        const CallId asker = outside_wrappers(profile, entry.stack.asker);
        sums.try_emplace(key_of(entry, asker), profile).first->second.add(entry, asker);
    }
    for (const WaitEntry& entry : profile.waits.late_wakes) {
        if (const auto sum = sums.find(key_of(entry, outside_wrappers(profile, entry.stack.asker)));
            sum != sums.end()) {
            sum->second.add_late_wake(entry);
        }
    }

    std::vector<WaitRow> rows;
    for (const auto& [key, sum] : sums) {
        const auto& [comm, symbol, image, reason, is_idle, host] = key;
        rows.push_back({comm, symbol, image, reason, is_idle, host});
        sum.fill(rows.back());
    }
    std::ranges::stable_sort(rows, std::greater(),
                             [](const WaitRow& row) { return std::pair(!row.is_idle, row.weight); });
    return rows;
}

}  // namespace op
