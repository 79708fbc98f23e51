#include "daemon/records/stack_records.h"

#include "module/opkin_records.h"

namespace op {
namespace {

constexpr std::size_t word_size = sizeof(std::uint64_t);

}  // namespace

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
        stack.facts.kernel_link = RecordCursor(stack.kernel_frames).take<std::uint64_t>();
        stack.kernel_frames.remove_prefix(word_size);
    }
    if (stack.facts.abi != UserAbi::none) {
        stack.facts.registers = fields.take<UserRegisters>();
        stack.user_bytes = fields.take_bytes(sample.stack_size);
        stack.facts.fills_window = sample.stack_size >= window;
    }
    if ((sample.flags & OPKIN_SAMPLE_USER_FRAMES) != 0) {
        fields.take_bytes((word_size - sample.stack_size % word_size) % word_size);
        stack.user_frames = fields.take_words();
    }
    if ((sample.flags & OPKIN_SAMPLE_PYTHON_STACK) != 0) {
        take_python_stack(fields, stack);
    }
    if ((sample.flags & OPKIN_SAMPLE_STACK_PAGES) != 0) {
        add_stack_pages(fields.rest(), stack);
    }
    return fields.overran() ? std::nullopt : std::optional(stack);
}

}  // namespace op
