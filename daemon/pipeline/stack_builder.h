// Joins a sample's kernel frames and user frames into one stored stack.
#pragma once

#include "daemon/pipeline/sample_counts.h"
#include "daemon/pipeline/session_tables.h"
#include "daemon/pipeline/stack_table.h"
#include "daemon/unwind/unwinder.h"

namespace op {

class StackBuilder {
public:
    /// `depth` counts the sampled frame too.
    StackBuilder(std::uint32_t depth, KernelSpace& kernel, SessionTables& tables)
        : depth_(depth), kernel_(&kernel), tables_(&tables) {}

    /// Starts with the kernel's frames. Returns how the stack ends, unless user frames are to follow.
    /// `is_in_exec` means that the registers are the old program's, and the mappings the new one's.
    [[nodiscard]] std::optional<WalkEnd> begin(const Sample& sample, bool is_in_exec);
    [[nodiscard]] std::size_t frames_left() const { return depth_ - frames_.size(); }
    void add(std::span<const UserFrame> frames);
    /// Drops the frames that there is no room for. Hidden ones take none.
    void limit(std::vector<UserFrame>& frames, WalkEnd& end) const;
    /// Gives `key` the stack, and counts that as whole or as truncated. A sample that fell in a runtime is
    /// charged to the function that it was running.
    void finish(const WalkEnd& end, std::uint32_t tid, SampleKey& key, Counters& counters);

    // By position, from 0 for the sampled frame. Past the outermost, the frame and the stack are empty.
    [[nodiscard]] std::size_t size() const { return frames_.size(); }
    [[nodiscard]] CallSite frame(std::size_t position) const {
        return position < frames_.size() ? frames_[position] : CallSite{};
    }
    [[nodiscard]] StackId intern_from(std::size_t position, const WalkEnd& end, std::uint32_t tid) {
        return table_.intern(std::span(frames_).subspan(std::min(position, frames_.size())), end.cut, tid);
    }

    [[nodiscard]] StackTable& table() { return table_; }

private:
    /// Returns where the outermost of them lies.
    KernelEntry add_kernel_frames(const Sample& sample);

    std::uint32_t depth_;
    KernelSpace* kernel_;
    SessionTables* tables_;
    StackTable table_;
    std::vector<CallSite> frames_;  ///< The sampled one is first.
    bool starts_in_runtime_ = false;
};

}  // namespace op
