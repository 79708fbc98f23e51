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

std::span<const Mapping> MappingSet::overlapping(RuntimeAddress start, RuntimeAddress end) const {
    const auto first = std::ranges::upper_bound(mappings_, start, {}, &Mapping::end);
    return {first, start < end ? std::ranges::lower_bound(mappings_, end, {}, &Mapping::start) : first};
}

void MappingSet::erase(RuntimeAddress start, RuntimeAddress end) {
    const std::span<const Mapping> covered = overlapping(start, end);
    if (covered.empty()) {
        return;
    }
    std::vector<Mapping> remains;
    if (covered.front().start < start) {
        remains.push_back(covered.front().part(covered.front().start, start));
    }
    if (covered.back().end > end) {
        remains.push_back(covered.back().part(end, covered.back().end));
    }
    const auto first = mappings_.begin() + (covered.data() - mappings_.data());
    mappings_.insert(mappings_.erase(first, first + std::ssize(covered)), remains.begin(), remains.end());
}

void MappingSet::add(Mapping mapping) {
    if (mapping.start < mapping.end) {
        erase(mapping.start, mapping.end);
        const auto place = std::ranges::upper_bound(mappings_, mapping.start, {}, &Mapping::start);
        mappings_.insert(place, std::move(mapping));
    }
}

const Mapping* MappingSet::find(RuntimeAddress address) const {
    const auto found = std::ranges::upper_bound(mappings_, address, {}, &Mapping::end);
    return found != mappings_.end() && found->start <= address ? &*found : nullptr;
}

}  // namespace op
