#pragma once

#include "libop/base/address.h"

#include <algorithm>
#include <cstdint>
#include <span>

namespace op {

struct ElfRange {
    ElfAddress start;
    std::uint64_t size = 0;

    friend auto operator<=>(const ElfRange&, const ElfRange&) = default;
};

/// Works for anything with a `start` and a `size`, even if their sum would overflow.
template <class Range>
[[nodiscard]] bool covers(const Range& range, ElfAddress address) {
    return address >= range.start && address - range.start < range.size;
}

/// The last range in `sorted` that starts at or before `address`, if it covers it. Otherwise null.
template <class Range>
[[nodiscard]] const Range* find_covering(std::span<const Range> sorted, ElfAddress address) {
    auto after = std::ranges::upper_bound(sorted, address, {}, &Range::start);
    return after != sorted.begin() && covers(*--after, address) ? &*after : nullptr;
}

}  // namespace op
