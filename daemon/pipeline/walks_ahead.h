// When many samples are due at once, walks their stacks on several threads before they are counted.
//
// Nothing else of the pipeline runs meanwhile, and those walks only read. One that needs more than the
// unwinder's caches hold, or whose address space changes before its turn, is done again as usual. So the
// counts are the same with any number of threads.
#pragma once

#include "daemon/system/thread_team.h"
#include "daemon/tasks/task_tracker.h"
#include "daemon/unwind/unwinder.h"

namespace op {

class WalksAhead {
public:
    /// `threads` counts the caller's.
    WalksAhead(unsigned threads, std::uint32_t depth, const TaskTracker& tracker, Unwinder& unwinder)
        : threads_(threads), depth_(depth), tracker_(&tracker), unwinder_(&unwinder) {}

    /// Call next() before counting each of these, and end() after the last.
    void begin(std::span<const Sample> due);
    void next();
    void end();

    /// Stands for Unwinder::walk() on the sample that is being counted. Empty if that is needed after all.
    [[nodiscard]] std::optional<WalkEnd> take(const AddressSpace& space, std::size_t max_frames,
                                              std::vector<UserFrame>& frames);

private:
    struct alignas(64) Walk {
        const Sample* sample = nullptr;
        std::shared_ptr<const AddressSpace> space;
        std::uint64_t version = 0;
        std::optional<WalkEnd> end;
        std::vector<UserFrame> frames;
    };

    void walk_ahead();
    void walk_group(std::span<Walk> walks, std::span<const Sample> samples) const;

    unsigned threads_;
    std::uint32_t depth_;
    const TaskTracker* tracker_;
    Unwinder* unwinder_;
    std::span<const Sample> due_;  ///< Those after the one that is being counted.
    bool is_busy_ = false;
    std::vector<Walk> walks_;
    std::span<Walk> waiting_;
    Walk* current_ = nullptr;
    std::unique_ptr<ThreadTeam> team_;
};

}  // namespace op
