// Finds the ranges that cover an address. The ranges may overlap.
#pragma once

#include "libop/base/address.h"

#include <algorithm>
#include <vector>

namespace op {

class RangeIndex {
public:
    void add(ElfAddress start, ElfAddress end, std::size_t owner) {
        ranges_.push_back({start, end, {}, owner});
    }
    [[nodiscard]] std::size_t size() const { return ranges_.size(); }

    /// Call after the last add().
    void finish() {
        std::ranges::stable_sort(ranges_, {}, &Range::start);
        ElfAddress max_end;
        for (Range& range : ranges_) {
            max_end = std::max(max_end, range.end);
            range.max_end = max_end;
        }
    }

    /// In ascending order.
    [[nodiscard]] std::vector<std::size_t> owners_of(ElfAddress address) const {
        std::vector<std::size_t> owners;
        auto range = std::ranges::upper_bound(ranges_, address, {}, &Range::start);
        while (range != ranges_.begin() && (--range)->max_end > address) {
            if (range->end > address) {
                owners.push_back(range->owner);
            }
        }
        std::ranges::sort(owners);
        return owners;
    }

private:
    struct Range {
        ElfAddress start;
        ElfAddress end;
        ElfAddress max_end;  ///< The highest end of this range and all before it.
        std::size_t owner = 0;
    };

    std::vector<Range> ranges_;
};

}  // namespace op
