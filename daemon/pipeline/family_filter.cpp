#include "daemon/pipeline/family_filter.h"

#include <algorithm>
#include <utility>

namespace op {
namespace {

/// Empty for a change that is about no one process.
std::optional<std::uint32_t> process_of(const Change& change) {
    return std::visit(
        [](const auto& what) -> std::optional<std::uint32_t> {
            if constexpr (requires { what.task; }) {
                return what.task.pid;
            } else if constexpr (requires { what.pid; }) {
                return what.pid;
            } else {
                return std::nullopt;
            }
        },
        change.what);
}

}  // namespace

bool FamilyFilter::in_family(std::uint32_t pid, Nanoseconds time) const {
    const Birth* latest = nullptr;
    for (auto [entry, end] = births_.equal_range(pid); entry != end; ++entry) {
        if (const Birth& birth = entry->second;
            birth.time <= time && (latest == nullptr || birth.time > latest->time)) {
            latest = &birth;
        }
    }
    return latest != nullptr ? latest->in_family : is_tracked_(pid);
}

bool FamilyFilter::admit(const Change& change) {
    const std::optional<std::uint32_t> pid = process_of(change);
    const auto* created = std::get_if<TaskCreated>(&change.what);
    if (created == nullptr || created->task.tid != created->task.pid) {
        return !pid || in_family(*pid, change.time);
    }
    const bool inherits = in_family(created->creator.pid, change.time);
    if (!inherits && !in_family(created->task.pid, change.time)) {
        return false;
    }
    births_.emplace(created->task.pid, Birth{change.time, inherits});
    return true;
}

void FamilyFilter::filter(std::vector<Change>& changes) {
    std::vector<Change> unjudged = std::exchange(held_, {});
    std::ranges::move(changes, std::back_inserter(unjudged));
    std::ranges::stable_sort(unjudged, {}, &Change::time);
    changes.clear();
    for (Change& change : unjudged) {
        (admit(change) ? changes : held_).push_back(std::move(change));
    }
}

void FamilyFilter::settle(Nanoseconds until) {
    std::erase_if(held_, [until](const Change& change) { return change.time <= until; });
    std::erase_if(births_, [until](const auto& entry) { return entry.second.time <= until; });
}

}  // namespace op
