#include "daemon/perf_data/recorded_stack.h"

#include "daemon/perf/perf_registers.h"

#include <elf.h>

namespace op {

void RecordedStack::split_chain(std::string_view chain) {
    constexpr auto user_deferred = static_cast<std::uint64_t>(-640);
    std::vector<std::uint64_t>* part = nullptr;
    for (RecordCursor words(chain); !words.rest().empty();) {
        const auto word = words.take<std::uint64_t>();
        // A user's frames come last, and may have any value.
        if (word < PERF_CONTEXT_MAX || part == &user_) {
            if (part != nullptr) {
                part->push_back(word);
            }
        } else if (word == user_deferred) {
            cookie_ = words.take<std::uint64_t>();
        } else if (word == PERF_CONTEXT_USER) {
            part = &user_;
        } else {
            part = word == PERF_CONTEXT_KERNEL ? &kernel_ : nullptr;
        }
    }
}

RecordedStack::RecordedStack(const RecordedSample& sample, const RecordedEvent& event, unsigned machine)
    : max_frames_(event.attributes.sample_max_stack != 0 ? event.attributes.sample_max_stack
                                                         : PERF_MAX_STACK_DEPTH) {
    split_chain(sample.chain);
    const bool is_cut = kernel_.size() + user_.size() == max_frames_;
    // The first is the sample's own address or, for a precise event, the one at which the interrupt came.
    copy_.kernel_frames = std::span(kernel_).subspan(kernel_.empty() ? 0 : 1);
    copy_.kernel_frames_cut = is_cut && user_.empty();

    if (event.has(PERF_SAMPLE_STACK_USER) && !sample.registers.empty() && machine != EM_NONE) {
        RecordCursor registers(sample.registers);
        take_perf_registers(registers, machine, event.attributes.sample_regs_user, copy_);
        bytes_ = sample.stack;
        copy_.user_bytes = std::as_bytes(std::span(bytes_));
        copy_.fills_window = sample.fills_window;
        copy_.user_frames = std::span(user_).subspan(user_.empty() ? 0 : 1);
        cookie_.reset();
        return;
    }
    // Where the user's frames were not recorded, the stack must not pass for a kernel thread's whole one.
    const bool has_registers =
        RecordCursor(sample.registers).take<std::uint64_t>() != PERF_SAMPLE_REGS_ABI_NONE;
    if (user_.empty() && sample.mode == CpuMode::user) {
        user_.push_back(sample.address.value);
    } else if (user_.empty() && (cookie_ || has_registers || event.attributes.exclude_callchain_user != 0)) {
        user_.push_back(0);
    }
    copy_.user_chain = user_;
    copy_.user_chain_cut = is_cut;
}

std::size_t RecordedStack::bytes_held() const {
    return sizeof *this + bytes_.size() + (kernel_.capacity() + user_.capacity()) * sizeof(std::uint64_t);
}

void RecordedStack::complete(const DeferredChain& deferred) {
    user_.clear();
    for (RecordCursor words(deferred.chain); !words.rest().empty() && user_.size() < max_frames_;) {
        if (const auto word = words.take<std::uint64_t>(); word != PERF_CONTEXT_USER) {
            user_.push_back(word);
        }
    }
    user_.resize(std::max<std::size_t>(user_.size(), 1));
    copy_.user_chain = user_;
    copy_.user_chain_cut = user_.size() == max_frames_;
}

}  // namespace op
