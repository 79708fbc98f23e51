#include "daemon/pipeline/stack_recorder.h"

#include "daemon/pipeline/session_tables.h"

namespace op {

void StackRecorder::restart() {
    unwinder_.clear();
    table_ = {};
}

void StackRecorder::forget() {
    unwinder_.clear();
    table_.forget();
}

KernelEntry StackRecorder::add_kernel_frames(const Sample& sample) {
    frames_.emplace_back();
    KernelEntry entry = kernel_->entry_at(sample.address);
    for (const std::uint64_t address : sample.stack->kernel_frames) {
        // What comes after an interrupt's entry code was interrupted, and made no call.
        const KernelEntry callee = std::exchange(entry, kernel_->entry_at(RuntimeAddress{address}));
        const bool is_exact = callee == KernelEntry::trap && entry == KernelEntry::none;
        const ImageLocation location =
            kernel_->locate(RuntimeAddress{address - (is_exact ? 0 : 1)}, sample.time);
        frames_.push_back({.image = tables_->id_of(*location.image), .offset = location.offset});
    }
    return entry;
}

WalkEnd StackRecorder::walk(const Sample& sample, const Task& task) {
    if (sample.stack == nullptr || sample.mode == CpuMode::guest) {
        return {Counter::truncated_unreadable_stack};
    }
    const StackCopy& stack = *sample.stack;
    const bool in_kernel = sample.mode == CpuMode::kernel;
    const bool has_user_part = stack.abi != UserAbi::none && stack.registers[x86::program_counter] != 0;
    if (in_kernel) {
        const KernelEntry outermost = add_kernel_frames(sample);
        if (frames_.size() > depth_) {
            frames_.resize(depth_);
            return {Counter::truncated_depth};
        }
        if (stack.kernel_frames_cut || outermost == KernelEntry::none) {
            return {Counter::truncated_kernel};
        }
        if (!has_user_part && outermost != KernelEntry::trap) {
            return {};  // A kernel thread.
        }
        if (!has_user_part || task.is_in_exec) {
            return {Counter::truncated_exec_or_exit};
        }
    }
    if (task.code == nullptr || stack.abi == UserAbi::none) {
        return {Counter::truncated_unmapped};
    }
    const std::size_t kernel_frames = frames_.size();
    WalkEnd end = unwinder_.walk({stack, sample.task.tid, in_kernel, depth_}, *task.code, frames_);
    if (in_kernel && end.cut && end.cut != Counter::truncated_depth && frames_.size() <= kernel_frames + 1 &&
        task.code->is_being_replaced()) {
        end.cut = Counter::truncated_exec_or_exit;
    }
    return end;
}

StackId StackRecorder::record(const Sample& sample, const Task& task, Counters& counters) {
    frames_.clear();
    const WalkEnd end = walk(sample, task);
    counters.add(end.cut.value_or(Counter::stacks_whole));
    counters.add(Counter::stacks_guessed, end.guessed && !end.cut ? 1 : 0);
    return table_.intern(std::span(frames_).subspan(frames_.empty() ? 0 : 1), end.cut, sample.task.tid);
}

}  // namespace op
