#include "daemon/perf/stack_records.h"

#include "daemon/perf/perf_registers.h"
#include "daemon/system/online_cpus.h"
#include "libop/base/quantity.h"
#include "libop/events/machine.h"
#include "module/opkin_records.h"

#include <bit>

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

std::string_view take_words(RecordCursor& fields) {
    return fields.take_bytes(std::min<std::uint64_t>(fields.take<std::uint64_t>(), UINT16_MAX) * word_size);
}

std::uint64_t likely_rate(const PlannedEvent& event) {
    if (event.frequency != 0) {
        return event.frequency;
    }
    constexpr std::uint64_t fast_cpu_hertz = 4 * second;
    constexpr std::uint64_t guess_for_other_events = 4000;
    if (!event.type.measures_time()) {
        return guess_for_other_events;
    }
    return (event.is_clock() ? second : fast_cpu_hertz) / event.info.count + 1;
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
    std::string_view chain = take_words(fields);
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

UserAbi abi_in_record(unsigned number) {
    return number == OPKIN_ABI_NONE ? UserAbi::none : user_abi(own_machine, number == OPKIN_ABI_64);
}

void add_stack_pages(std::string_view record, StackInRing& stack) {
    static_assert(StackCopy::page_size == OPKIN_STACK_PAGE_SIZE);
    if (record.empty()) {
        return;
    }
    RecordCursor fields(record);
    const auto pages = fields.take<opkin_stack_pages>();
    const std::size_t count = std::min<std::size_t>(pages.count, OPKIN_MAX_STACK_PAGES);
    const std::string_view bytes = fields.take_bytes(count * StackCopy::page_size);
    if (fields.overran()) {
        return;
    }
    stack.page_addresses = record.substr(offsetof(opkin_stack_pages, addresses), count * word_size);
    stack.page_bytes = bytes;
    if ((pages.flags & OPKIN_ON_GO_SYSTEM_STACK) != 0) {
        stack.facts.goroutine = {pages.goroutine_sp, pages.goroutine_pc};
    }
}

void take_python_stack(RecordCursor& fields, StackInRing& stack) {
    const std::size_t count = fields.take<std::uint32_t>();
    stack.facts.python_flags = fields.take<std::uint32_t>();
    const std::string_view frames = fields.take_bytes(count * sizeof(opkin_python_frame));
    stack.python_frames = fields.overran() ? "" : frames;
}

std::optional<StackInRing> decode_module_stack(std::string_view record, std::uint32_t window) {
    RecordCursor fields(record);
    const auto sample = fields.take<opkin_sample>();
    StackInRing stack{.facts = {.kernel_frames_cut = (sample.flags & OPKIN_SAMPLE_KERNEL_STACK_CUT) != 0,
                                .abi = abi_in_record(sample.user_abi)},
                      .kernel_frames = fields.take_bytes(sample.kernel_frames * word_size)};
    if ((sample.flags & OPKIN_SAMPLE_KERNEL_LINK) != 0 && !stack.kernel_frames.empty()) {
        stack.facts.kernel_link = first_word(stack.kernel_frames);
        stack.kernel_frames.remove_prefix(word_size);
    }
    if (stack.facts.abi != UserAbi::none) {
        stack.facts.registers = fields.take<UserRegisters>();
        stack.user_bytes = fields.take_bytes(sample.stack_size);
        stack.facts.fills_window = sample.stack_size >= window;
    }
    if ((sample.flags & OPKIN_SAMPLE_USER_FRAMES) != 0) {
        fields.take_bytes((word_size - sample.stack_size % word_size) % word_size);
        stack.user_frames = take_words(fields);
    }
    if ((sample.flags & OPKIN_SAMPLE_PYTHON_STACK) != 0) {
        take_python_stack(fields, stack);
    }
    if ((sample.flags & OPKIN_SAMPLE_STACK_PAGES) != 0) {
        add_stack_pages(fields.rest(), stack);
    }
    return fields.overran() ? std::nullopt : std::optional(stack);
}

StackFlow StackFlow::of(std::span<const PlannedEvent> events, std::uint32_t window) {
    StackFlow flow{.window = window, .cpus = online_cpus().size()};
    for (const PlannedEvent& event : events) {
        flow.samples_per_second += likely_rate(event);
    }
    return flow;
}

std::size_t StackFlow::ring_size(std::size_t rings_per_cpu) const {
    constexpr std::size_t max_total_size = 512 * mebibyte;
    const std::size_t wanted = std::bit_ceil(samples_per_second * window * 128 / 1000);
    const std::size_t share = std::bit_floor(max_total_size / (cpus * rings_per_cpu));
    return std::clamp(std::min(wanted, share), mebibyte, 16 * mebibyte);
}

std::size_t StackFlow::min_ring_size() const {
    constexpr std::size_t min_window = 4096;
    return std::bit_ceil(4 * std::max<std::size_t>(window, min_window));
}

Nanoseconds StackFlow::time_to_fill(std::size_t ring_size) const {
    return ring_size / window * second / samples_per_second;
}

std::size_t StackFlow::budget() const {
    // Enough for 200 ms. A stack waits about 40 ms: 20 for ordering, and the rest for the next pass.
    return std::clamp(samples_per_second * window * cpus / 5, 48 * mebibyte, 256 * mebibyte);
}

}  // namespace op
