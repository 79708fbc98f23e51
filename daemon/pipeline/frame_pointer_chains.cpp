#include "daemon/pipeline/frame_pointer_chains.h"

#include "libop/base/text.h"

namespace op {
namespace {

/// A row that is more than offsets is a PLT stub's or a signal's, or that of a caller which realigned its
/// stack.
bool lacks_frame_record(const FrameRule& rule, Arrival arrival) {
    if (rule.kind == FrameRule::Kind::row) {
        return rule.is_signal_frame || arrival != Arrival::call;
    }
    return rule.kind == FrameRule::Kind::offsets && !rule.has_frame_record && !rule.is_weak();
}

bool is_in_c_library(const UserFrame& frame) {
    const std::string_view name = base_name(frame.mapping->image->info.path);
    constexpr std::array<std::string_view, 5> prefixes{"libc.so", "libc-", "libpthread", "ld-", "ld.so"};
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

/// Most C libraries keep no frame pointers, so the best of chains ends where one has called main() or a
/// thread's function.
bool ends_at_start_of_thread(std::span<const UserFrame> frames) {
    if (frames.size() < 2 || !is_in_c_library(frames.back())) {
        return false;
    }
    const UserFrame& callee = frames[frames.size() - 2];
    return callee.mapping != nullptr && callee.mapping->image->info.kind == ImageKind::file &&
           !is_in_c_library(callee);
}

}  // namespace

Arrival FramePointerChains::first_arrival(const Sample& sample, const Mapping& mapping,
                                          RuntimeAddress address) {
    const bool is_in_system_call =
        sample.mode == CpuMode::kernel && mapping.image->file &&
        rules_.code_before(mapping.image, mapping.offset_of(address)).is_system_call;
    return is_in_system_call ? Arrival::system_call : Arrival::interrupted;
}

WalkEnd FramePointerChains::follow(const Sample& sample, const MappingSet& mappings,
                                   std::vector<UserFrame>& frames) {
    rules_.trim();
    frames.clear();
    bool skips_caller = false;
    bool is_cut = sample.stack->user_chain_cut;
    for (const std::uint64_t word : sample.stack->user_chain) {
        const RuntimeAddress address{word};
        const Mapping* mapping = mappings.find(address);
        if (mapping == nullptr) {  // The register held something else, and all that follows is noise.
            is_cut = false;
            break;
        }
        const Arrival arrival = frames.empty() ? first_arrival(sample, *mapping, address) : Arrival::call;
        const FrameRule rule = mapping->image->file
                                   ? rules_.rule_at(mapping->image, mapping->offset_of(address), arrival)
                                   : FrameRule{};
        const bool is_exact = arrival == Arrival::interrupted || rule.is_planted ||
                              (rule.is_signal_frame && arrival == Arrival::call) || address == mapping->start;
        const RuntimeAddress site{word - (is_exact ? 0 : 1)};
        if (skips_caller) {
            frames.emplace_back();
        }
        frames.push_back({mapping, address, site, mapping->offset_of(site), rule.is_signal_frame});
        if (rule.kind == FrameRule::Kind::outermost) {
            return {.guessed = true};
        }
        skips_caller = lacks_frame_record(rule, arrival);
    }
    if (frames.empty()) {
        return {Counter::truncated_unmapped};
    }
    if (is_cut) {
        return {Counter::truncated_depth};
    }
    return ends_at_start_of_thread(frames) ? WalkEnd{.guessed = true}
                                           : WalkEnd{Counter::truncated_frame_pointers};
}

}  // namespace op
