#include "daemon/pipeline/stack_builder.h"

namespace op {

KernelEntry StackBuilder::add_kernel_frames(const Sample& sample) {
    frames_.emplace_back();
    KernelEntry entry = kernel_->entry_at(sample.address);
    const auto add = [&](std::uint64_t address) {
        // What comes after an interrupt's entry code was interrupted, and made no call.
        const KernelEntry callee = std::exchange(entry, kernel_->entry_at(RuntimeAddress{address}));
        const bool is_exact = callee == KernelEntry::trap && entry == KernelEntry::none;
        const ImageLocation location =
            kernel_->locate(RuntimeAddress{address - (is_exact ? 0 : 1)}, sample.time);
        frames_.push_back({.image = tables_->id_of(*location.image), .offset = location.offset});
    };
    const StackCopy& stack = *sample.stack;
    if (const auto caller =
            stack.kernel_link != 0 && !stack.kernel_frames.empty()
                ? kernel_->caller_in_link(sample.address, stack.kernel_link, stack.kernel_frames[0])
                : std::nullopt) {
        add(caller->value);
    }
    std::ranges::for_each(stack.kernel_frames, add);
    return entry;
}

std::optional<WalkEnd> StackBuilder::begin(const Sample& sample, bool is_in_exec) {
    frames_.clear();
    starts_in_runtime_ = false;
    if (sample.stack == nullptr || sample.mode == CpuMode::guest) {
        return WalkEnd{Counter::truncated_unreadable_stack};
    }
    const StackCopy& stack = *sample.stack;
    const bool has_chain = !stack.user_chain.empty();
    const bool has_user_part =
        has_chain || (stack.abi != UserAbi::none && stack.registers[reg::program_counter] != 0);
    if (sample.mode == CpuMode::kernel) {
        const KernelEntry outermost = add_kernel_frames(sample);
        if (frames_.size() > depth_) {
            frames_.resize(depth_);
            return WalkEnd{Counter::truncated_depth};
        }
        if (stack.kernel_frames_cut || outermost == KernelEntry::none) {
            return WalkEnd{Counter::truncated_kernel};
        }
        if (!has_user_part && outermost != KernelEntry::trap) {
            return WalkEnd{};  // A kernel thread.
        }
        if (!has_user_part || is_in_exec) {
            return WalkEnd{Counter::truncated_exec_or_exit};
        }
    }
    return stack.abi == UserAbi::none && !has_chain ? std::optional(WalkEnd{Counter::truncated_unmapped})
                                                    : std::nullopt;
}

void StackBuilder::limit(std::vector<UserFrame>& frames, WalkEnd& end) const {
    std::size_t room = frames_left();
    const auto first_dropped =
        std::ranges::find_if(frames, [&](const UserFrame& frame) { return !frame.is_hidden && room-- == 0; });
    if (first_dropped != frames.end()) {
        frames.erase(first_dropped, frames.end());
        end.cut = Counter::truncated_depth;
    }
}

void StackBuilder::add(std::span<const UserFrame> frames) {
    starts_in_runtime_ =
        frames_.empty() && !frames.empty() && (frames[0].function != nullptr || frames[0].is_hidden);
    const Mapping* mapping = nullptr;
    ImageId image{};
    for (const UserFrame& frame : frames) {
        if (frame.function != nullptr) {
            const auto [file, offset] = tables_->place_of(*frame.function, frame.line);
            frames_.push_back({.image = file, .offset = offset});
            continue;
        }
        if (frame.mapping == nullptr) {  // A caller that a chain of frame pointers has skipped.
            frames_.emplace_back();
            continue;
        }
        if (std::exchange(mapping, frame.mapping) != frame.mapping) {
            image = tables_->id_of(frame.mapping->image);
        }
        frames_.push_back({image, frame.is_signal_frame, frame.is_hidden, frame.offset});
    }
}

void StackBuilder::finish(const WalkEnd& end, std::uint32_t tid, SampleKey& key, Counters& counters) {
    counters.add(end.cut.value_or(Counter::stacks_whole));
    counters.add(Counter::stacks_guessed, end.guessed && !end.cut ? 1 : 0);
    std::size_t own = 0;
    if (starts_in_runtime_) {
        own = static_cast<std::size_t>(std::ranges::find(frames_, false, &CallSite::is_hidden) -
                                       frames_.begin());
        key.image = frame(own).image;
        key.offset = frame(own).offset;
        // As if of another thread, since these share no frames with the stack.
        key.hidden_frames = table_.intern(std::span(frames_).first(own), std::nullopt, ~tid);
    }
    key.stack = intern_from(own + 1, end, tid);
}

}  // namespace op
