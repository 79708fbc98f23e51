#include "daemon/track/address_space.h"

#include "daemon/track/tracked_image.h"

namespace op {

void AddressSpace::add(Mapping mapping) {
    if (mapping.image->is_anonymous()) {
        has_had_anonymous_code_ = true;
        for (const Mapping& covered : mappings_.overlapping(mapping.start, mapping.end)) {
            if (covered.image->file) {
                displaced_.add(covered.part(mapping.start, mapping.end));
            }
        }
    } else {
        displaced_.erase(mapping.start, mapping.end);
    }
    mappings_.add(std::move(mapping));
}

}  // namespace op
