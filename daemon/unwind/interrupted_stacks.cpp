#include "daemon/unwind/interrupted_stacks.h"

#include <algorithm>

namespace op {
namespace {

constexpr std::size_t max_known = 32;
constexpr std::size_t copy_size = std::size_t{64} << 10U;

std::string read_while_in_handler(Host& host, TaskRef task, const StackMemory& handler,
                                  const SignalContext& frame, std::uint64_t stack_pointer) {
    const auto [context, size, mask_slot] = frame;
    if (!handler.holds(mask_slot) || !handler.holds(context) ||
        !handler.holds(context + size - handler.word)) {
        return {};
    }
    const std::string bytes = host.read_memory(task, {stack_pointer}, copy_size);

    // The proof comes after the copy. A handler runs with its signal blocked, and a later one would have
    // written its own registers over these.
    const std::optional<std::uint64_t> blocked = host.blocked_signals(task);
    const std::span sampled = handler.bytes.subspan(context - handler.start, size);
    const std::string now = host.read_memory(task, {context}, sampled.size());
    const bool is_same_handler = blocked && (handler.wrapped(*blocked) & ~handler.word_at(mask_slot)) != 0 &&
                                 std::ranges::equal(std::as_bytes(std::span(now)), sampled);
    return is_same_handler ? bytes : "";
}

}  // namespace

std::optional<StackMemory> InterruptedStacks::find(TaskRef task, const StackMemory& handler,
                                                   const SignalContext& context,
                                                   const UserRegisters& interrupted) {
    const std::uint64_t start = interrupted[reg::stack_pointer];
    auto found = std::ranges::find_if(
        known_, [&](const Known& known) { return known.tid == task.tid && known.registers == interrupted; });
    if (found == known_.end()) {
        std::string bytes = read_while_in_handler(*host_, task, handler, context, start);
        if (known_.size() == max_known) {
            known_.erase(known_.begin());
        }
        found = known_.insert(known_.end(), {task.tid, interrupted, std::move(bytes)});
    }
    if (found->bytes.empty()) {
        return std::nullopt;
    }
    return StackMemory{start, std::as_bytes(std::span(found->bytes)), handler.word};
}

}  // namespace op
