#include "daemon/track/address_space.h"

#include <algorithm>

namespace op {

void AddressSpace::add(Mapping mapping) {
    if (mapping.start >= mapping.end) {
        return;
    }
    const auto first = std::ranges::upper_bound(mappings_, mapping.start, {}, &Mapping::end);
    const auto last = std::ranges::lower_bound(mappings_, mapping.end, {}, &Mapping::start);
    std::vector<Mapping> pieces;
    if (first != last && first->start < mapping.start) {
        pieces.emplace_back(*first).end = mapping.start;
    }
    const RuntimeAddress end = mapping.end;
    pieces.push_back(std::move(mapping));
    if (first != last && std::prev(last)->end > end) {
        Mapping& rest = pieces.emplace_back(*std::prev(last));
        rest.offset = rest.offset_of(end);
        rest.start = end;
    }
    mappings_.insert(mappings_.erase(first, last), std::move_iterator(pieces.begin()),
                     std::move_iterator(pieces.end()));
}

const Mapping* AddressSpace::find(RuntimeAddress address) const {
    const auto found = std::ranges::upper_bound(mappings_, address, {}, &Mapping::end);
    return found != mappings_.end() && found->start <= address ? &*found : nullptr;
}

}  // namespace op
