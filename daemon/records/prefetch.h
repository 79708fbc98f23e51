#pragma once

#include <cstddef>
#include <span>

namespace op {

/// Starts fetching bytes that will be read once, so that they push no table out of the caches.
///
/// Inlined by force, as GCC takes a function that only prefetches for one without effect, and drops it.
[[gnu::always_inline]] inline void prefetch_once(std::span<const std::byte> bytes) {
    constexpr std::size_t line = 64;
    for (std::size_t offset = 0; offset < bytes.size(); offset += line) {
        __builtin_prefetch(&bytes[offset], 0, 0);
    }
}

}  // namespace op
