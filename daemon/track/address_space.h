// Which image lies behind each executable address of a process, or of the kernel.
//
// The kernel reports new mappings but not munmap, so the only sign that a range was reused is a later
// mapping landing on it. Add them in time order.
#pragma once

#include "libop/base/address.h"
#include "libop/base/clock.h"

#include <memory>
#include <span>
#include <vector>

namespace op {

struct TrackedImage;

struct Mapping {
    RuntimeAddress start;
    RuntimeAddress end;  ///< One past the last byte.
    FileOffset offset;   ///< Where in the image the byte at `start` comes from.
    std::shared_ptr<TrackedImage> image;
    Nanoseconds since = 0;  ///< It says nothing about samples before this.

    [[nodiscard]] FileOffset offset_of(RuntimeAddress address) const { return offset + (address - start); }
};

/// Copy it to give a forked child its parent's mappings.
class AddressSpace {
public:
    /// Replaces whatever `mapping` covers, and keeps the parts on either side.
    void add(Mapping mapping);

    /// Null for an unmapped address. Valid until the next add().
    [[nodiscard]] const Mapping* find(RuntimeAddress address) const;

    [[nodiscard]] std::span<const Mapping> mappings() const { return mappings_; }

private:
    std::vector<Mapping> mappings_;  // Sorted; they never overlap.
};

}  // namespace op
