// Ranges of addresses, and the images behind them.
#pragma once

#include "daemon/images/image.h"
#include "libop/base/address.h"
#include "libop/base/clock.h"

#include <functional>
#include <map>
#include <memory>
#include <ranges>
#include <vector>

namespace op {

class LanguageRuntime;

struct Mapping {
    RuntimeAddress start;
    RuntimeAddress end;  ///< One past the last byte.
    FileOffset offset;   ///< Where in the image the byte at `start` comes from.
    ImageRef image;
    Nanoseconds since = 0;                             ///< It says nothing about samples before this.
    mutable Nanoseconds confirmed_at = 0;              ///< When the process was last seen still to have it.
    mutable std::shared_ptr<LanguageRuntime> runtime;  ///< Set once this is found to be the code of one.

    [[nodiscard]] FileOffset offset_of(RuntimeAddress address) const { return offset + (address - start); }
    /// What it has between those addresses.
    [[nodiscard]] Mapping part(RuntimeAddress from, RuntimeAddress to) const;
};

/// Mappings that never overlap, in order of address. Pointers and ranges are valid until the next change.
class MappingSet {
public:
    /// Replaces whatever `mapping` covers, and keeps the parts on either side.
    void add(Mapping mapping);
    void erase(RuntimeAddress start, RuntimeAddress end);
    void erase_if(const std::function<bool(const Mapping&)>& is_unwanted);

    /// Null for an unmapped address.
    [[nodiscard]] const Mapping* find(RuntimeAddress address) const;
    [[nodiscard]] std::vector<Mapping> overlapping(RuntimeAddress start, RuntimeAddress end) const;
    [[nodiscard]] bool overlaps(RuntimeAddress start, RuntimeAddress end) const;
    [[nodiscard]] auto all() const { return by_end_ | std::views::values; }
    [[nodiscard]] std::size_t size() const { return by_end_.size(); }
    /// Where the highest ends. 0 if there are none.
    [[nodiscard]] RuntimeAddress top() const {
        return by_end_.empty() ? RuntimeAddress{} : by_end_.rbegin()->first;
    }

private:
    std::map<RuntimeAddress, Mapping> by_end_;
};

}  // namespace op
