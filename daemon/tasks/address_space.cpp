#include "daemon/tasks/address_space.h"

namespace op {

void AddressSpace::add(Mapping mapping) {
    if (mapping.image->is_anonymous()) {
        has_had_anonymous_code_ |= mapping.image->anonymous_name != vsyscall_name;
        for (const Mapping& covered : mappings_.overlapping(mapping.start, mapping.end)) {
            if (covered.image->file) {
                displaced_.add(covered.part(mapping.start, mapping.end));
            }
        }
    } else {
        displaced_.erase(mapping.start, mapping.end);
        runtimes_.reset();
    }
    ++version_;
    mappings_.add(std::move(mapping));
}

bool AddressSpace::is_due_for_review() {
    if (mappings_.all().size() < next_review_) {
        return false;
    }
    next_review_ = 2 * mappings_.all().size();
    return true;
}

void AddressSpace::forget_if(const std::function<bool(const Mapping&)>& is_stale) {
    ++version_;
    mappings_.erase_if(is_stale);
    displaced_.erase_if(
        [this](const Mapping& part) { return mappings_.overlapping(part.start, part.end).empty(); });
    next_review_ = std::max(min_reviewed, 2 * mappings_.all().size());
}

}  // namespace op
