#include "daemon/tasks/address_space.h"

#include <algorithm>
#include <utility>

namespace op {

void AddressSpace::add(Mapping mapping) {
    const bool is_anonymous = mapping.image->is_anonymous();
    for (const Mapping& covered : mappings_.overlapping(mapping.start, mapping.end)) {
        if (covered.image->file) {
            unexamined_.reset();  // It may have had a runtime.
            if (is_anonymous) {
                displaced_.add(covered.part(mapping.start, mapping.end));
            }
        }
    }
    if (is_anonymous) {
        has_had_anonymous_code_ |= mapping.image->anonymous_name != vsyscall_name;
    } else {
        displaced_.erase(mapping.start, mapping.end);
        if (unexamined_ && unexamined_->size() < mappings_.size()) {
            unexamined_->push_back(mapping.start);
        } else {
            unexamined_.reset();
        }
    }
    ++version_;
    mappings_.add(std::move(mapping));
}

void AddressSpace::find_runtimes(const std::function<void(const Mapping&)>& examine) {
    const auto add_runtime_of = [&](const Mapping& mapping) {
        examine(mapping);
        if (mapping.runtime && std::ranges::count(runtimes_, mapping.runtime) == 0) {
            runtimes_.push_back(mapping.runtime);
        }
    };
    const auto starts = std::exchange(unexamined_, std::vector<RuntimeAddress>{});
    if (!starts) {
        runtimes_.clear();
        std::ranges::for_each(mappings_.all(), add_runtime_of);
        return;
    }
    for (const RuntimeAddress start : *starts) {
        if (const Mapping* mapping = find(start)) {
            add_runtime_of(*mapping);
        }
    }
}

bool AddressSpace::is_due_for_review(Nanoseconds now) {
    reviewed_at_ = reviewed_at_.value_or(now);
    if (mappings_.size() < next_review_ && now < *reviewed_at_ + 30 * second) {
        return false;
    }
    next_review_ = std::max(min_reviewed, 2 * mappings_.size());
    reviewed_at_ = now;
    return true;
}

void AddressSpace::forget_if(const std::function<bool(const Mapping&)>& is_stale) {
    ++version_;
    unexamined_.reset();
    mappings_.erase_if(is_stale);
    displaced_.erase_if([this](const Mapping& part) { return !mappings_.overlaps(part.start, part.end); });
    next_review_ = std::max(min_reviewed, 2 * mappings_.size());
}

}  // namespace op
