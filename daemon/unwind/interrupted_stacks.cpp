#include "daemon/unwind/interrupted_stacks.h"

#include "daemon/system/proc_scan.h"
#include "daemon/unwind/x86.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

constexpr std::size_t most_known = 32;
constexpr std::size_t copy_size = std::size_t{64} << 10U;

std::optional<std::uint64_t> blocked_signals(std::uint32_t tid) {
    constexpr std::string_view label = "\nSigBlk:\t";
    const std::string status = read_file(fmt::format("/proc/{}/status", tid)).value_or("");
    const std::size_t found = status.rfind(label);
    return found == std::string::npos ? std::nullopt
                                      : parse_number(status.substr(found + label.size(), 16), 16);
}

std::string read_while_in_handler(std::uint32_t tid, const StackMemory& handler, std::uint64_t counter_slot,
                                  std::uint64_t stack_pointer) {
    const auto [context, mask_slot] = x86::signal_context(counter_slot, handler.word);
    if (!proc_shows_our_pids() || !handler.holds(mask_slot) || !handler.holds(context)) {
        return {};
    }
    const UniqueFd memory = open_regular_file(fmt::format("/proc/{}/mem", tid));
    const std::string bytes = read_at(memory.get(), stack_pointer, copy_size);

    // The proof comes after the copy. A handler runs with its signal blocked, and a later one would have
    // written its own registers over these.
    const std::optional<std::uint64_t> blocked = blocked_signals(tid);
    const std::span sampled = handler.bytes.subspan(context - handler.start, mask_slot - context);
    const std::string now = read_at(memory.get(), context, sampled.size());
    const bool is_same_handler = blocked && (handler.wrapped(*blocked) & ~handler.word_at(mask_slot)) != 0 &&
                                 std::ranges::equal(std::as_bytes(std::span(now)), sampled);
    return is_same_handler ? bytes : "";
}

}  // namespace

std::optional<StackMemory> InterruptedStacks::find(std::uint32_t tid, const StackMemory& handler,
                                                   std::uint64_t counter_slot,
                                                   const UserRegisters& interrupted) {
    const std::uint64_t start = interrupted[x86::stack_pointer];
    auto found = std::ranges::find_if(
        known_, [&](const Known& known) { return known.tid == tid && known.registers == interrupted; });
    if (found == known_.end()) {
        std::string bytes = read_while_in_handler(tid, handler, counter_slot, start);
        if (known_.size() == most_known) {
            known_.erase(known_.begin());
        }
        found = known_.insert(known_.end(), {tid, interrupted, std::move(bytes)});
    }
    if (found->bytes.empty()) {
        return std::nullopt;
    }
    return StackMemory{start, std::as_bytes(std::span(found->bytes)), handler.word};
}

}  // namespace op
