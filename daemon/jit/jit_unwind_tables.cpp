#include "daemon/jit/jit_unwind_tables.h"

namespace op {

void JitUnwindTables::add(const GeneratedFunction& function, const std::string& eh_frame) {
    constexpr std::size_t max_bytes = std::size_t{16} << 20U;
    constexpr std::size_t overhead = 512;
    auto first = functions_.lower_bound(function.start);
    if (first != functions_.begin() && covers(std::prev(first)->second.entry.range, {function.start.value})) {
        --first;
    }
    functions_.erase(first, functions_.lower_bound(function.start + function.size));
    if (eh_frame.empty() || (bytes_held_ >= max_bytes && !tables_.contains(eh_frame))) {
        return;
    }
    const auto [table, is_new] = tables_.try_emplace(eh_frame, eh_frame, sizeof(void*));
    bytes_held_ += is_new ? 2 * eh_frame.size() + overhead : 0;
    // The table's own address for the function is relative to where perf would put the two.
    const std::vector<ElfRange> ranges = table->second.ranges();
    if (std::optional<FrameEntry> entry =
            ranges.size() == 1 ? table->second.find(ranges[0].start) : std::nullopt) {
        entry->range = {{function.start.value}, function.size};
        functions_[function.start] = {*entry, function.earliest};
    }
}

std::optional<FrameEntry> JitUnwindTables::find(RuntimeAddress address, Nanoseconds time) const {
    const auto next = functions_.upper_bound(address);
    if (next == functions_.begin()) {
        return std::nullopt;
    }
    const Function& function = std::prev(next)->second;
    return function.since <= time && covers(function.entry.range, {address.value})
               ? std::optional(function.entry)
               : std::nullopt;
}

}  // namespace op
