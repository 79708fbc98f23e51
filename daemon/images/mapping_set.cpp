#include "daemon/images/mapping_set.h"

#include <algorithm>

namespace op {

Mapping Mapping::part(RuntimeAddress from, RuntimeAddress to) const {
    Mapping piece = *this;
    piece.start = std::max(from, start);
    piece.end = std::min(to, end);
    piece.offset = offset_of(piece.start);
    return piece;
}

bool MappingSet::overlaps(RuntimeAddress start, RuntimeAddress end) const {
    const auto first = by_end_.upper_bound(start);
    return start < end && first != by_end_.end() && first->second.start < end;
}

std::vector<Mapping> MappingSet::overlapping(RuntimeAddress start, RuntimeAddress end) const {
    std::vector<Mapping> found;
    for (auto next = by_end_.upper_bound(start);
         start < end && next != by_end_.end() && next->second.start < end; ++next) {
        found.push_back(next->second);
    }
    return found;
}

void MappingSet::erase(RuntimeAddress start, RuntimeAddress end) {
    for (const Mapping& covered : overlapping(start, end)) {
        by_end_.erase(covered.end);
        if (covered.start < start) {
            by_end_.emplace(start, covered.part(covered.start, start));
        }
        if (covered.end > end) {
            by_end_.emplace(covered.end, covered.part(end, covered.end));
        }
    }
}

void MappingSet::erase_if(const std::function<bool(const Mapping&)>& is_unwanted) {
    std::erase_if(by_end_, [&](const auto& entry) { return is_unwanted(entry.second); });
}

void MappingSet::add(Mapping mapping) {
    if (const RuntimeAddress end = mapping.end; mapping.start < end) {
        erase(mapping.start, end);
        by_end_.emplace(end, std::move(mapping));
    }
}

const Mapping* MappingSet::find(RuntimeAddress address) const {
    const auto found = by_end_.upper_bound(address);
    return found != by_end_.end() && found->second.start <= address ? &found->second : nullptr;
}

}  // namespace op
