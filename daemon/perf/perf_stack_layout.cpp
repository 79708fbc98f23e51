#include "daemon/perf/perf_stack_layout.h"

#include "daemon/perf/perf_registers.h"
#include "libop/events/machine.h"

namespace op {
namespace {

constexpr std::size_t word_size = sizeof(std::uint64_t);

constexpr unsigned arm64_link_number = 30;

std::uint64_t first_word(std::string_view words) {
    return RecordCursor(words).take<std::uint64_t>();
}

/// Perf's call chain has a PERF_CONTEXT marker before each of its parts. Takes that part, if it comes next.
std::string_view take_part(std::string_view& chain, std::uint64_t context) {
    if (first_word(chain) != context) {
        return {};
    }
    chain.remove_prefix(word_size);
    std::size_t size = 0;
    // A user's frames come last, and may have any value.
    while (size < chain.size() &&
           (context == PERF_CONTEXT_USER || first_word(chain.substr(size)) < PERF_CONTEXT_MAX)) {
        size += word_size;
    }
    return std::exchange(chain, chain.substr(size)).substr(0, size);
}

}  // namespace

PerfStackLayout PerfStackLayout::of(const PlannedEvent& event, std::uint32_t window) {
    // No more than the default depth, whatever the sysctl allows: a record's size has only 16 bits.
    const std::int64_t allowed = kernel_setting("perf_event_max_stack").value_or(PERF_MAX_STACK_DEPTH);
    return {window, event.info.kernel,
            static_cast<std::uint16_t>(std::min<std::int64_t>(allowed, PERF_MAX_STACK_DEPTH))};
}

void PerfStackLayout::request_in(perf_event_attr& attributes) const {
    attributes.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = perf_register_mask(own_machine);
    if (has_kernel_link()) {
        attributes.sample_type |= PERF_SAMPLE_REGS_INTR;
        attributes.sample_regs_intr = std::uint64_t{1} << arm64_link_number;
    }
    attributes.sample_stack_user = window;
    attributes.exclude_callchain_kernel = has_kernel_frames ? 0 : 1;
    attributes.sample_max_stack = max_frames;
}

std::optional<StackInRing> PerfStackLayout::take(RecordCursor& fields, RuntimeAddress sampled) const {
    StackInRing stack;
    std::string_view chain = fields.take_words();
    if (fields.overran()) {
        return std::nullopt;
    }
    stack.kernel_frames = take_part(chain, PERF_CONTEXT_KERNEL);
    stack.facts.kernel_frames_cut =
        !stack.kernel_frames.empty() && stack.kernel_frames.size() >= max_frames * word_size;
    if (!stack.kernel_frames.empty() && RuntimeAddress{first_word(stack.kernel_frames)} == sampled) {
        stack.kernel_frames.remove_prefix(word_size);
    }
    stack.user_frames = take_part(chain, PERF_CONTEXT_USER);
    stack.user_frames.remove_prefix(std::min(stack.user_frames.size(), word_size));  // The program counter.
    static const std::uint64_t mask = perf_register_mask(own_machine);
    take_perf_registers(fields, own_machine, mask, stack.facts);
    // The stack dump always has its full size. The number of valid bytes follows it.
    if (const auto size = fields.take<std::uint64_t>(); size != 0) {
        const std::string_view whole_window = fields.take_bytes(size);
        const auto used = fields.take<std::uint64_t>();
        if (used > size) {
            return std::nullopt;
        }
        stack.user_bytes = whole_window.substr(0, used);
        stack.facts.fills_window = used >= window;
    }
    if (has_kernel_link() && fields.take<std::uint64_t>() != PERF_SAMPLE_REGS_ABI_NONE) {
        stack.facts.kernel_link = fields.take<std::uint64_t>();
    }
    return fields.overran() ? std::nullopt : std::optional(stack);
}

}  // namespace op
