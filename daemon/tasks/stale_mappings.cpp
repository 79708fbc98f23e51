#include "daemon/tasks/stale_mappings.h"

namespace op {

void StaleMappings::review(const std::shared_ptr<LiveProcess>& process, const ProcessSnapshot& present,
                           Nanoseconds now) {
    if (present.mappings.empty()) {
        return;
    }
    Review& review = reviews_.emplace_back(Review{process, process->space, now, present.time});
    for (const CodeMapped& mapped : present.mappings) {
        review.present.add({mapped.start, mapped.end});
    }
}

void StaleMappings::drop_due(Nanoseconds now) {
    for (; !reviews_.empty() && reviews_.front().due <= now; reviews_.pop_front()) {
        const Review& review = reviews_.front();
        const std::shared_ptr<LiveProcess> process = review.process.lock();
        // After an exec or an exit, what was read may be another program's.
        if (!process || process->space != review.space.lock()) {
            continue;
        }
        process->space->forget_if([&](const Mapping& mapping) {
            return mapping.since <= review.covers_until &&
                   !review.present.overlaps(mapping.start, mapping.end) &&
                   !is_jitdump_path(mapping.image->info.path);
        });
    }
}

}  // namespace op
