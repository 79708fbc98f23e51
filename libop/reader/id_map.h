// From a recording's ids to the session's, which every sample row looks up.
#pragma once

#include "libop/format/ids.h"

#include <unordered_map>

namespace op {

/// A recorder counts its ids from 1, so they index an array. After a compaction they have gaps, and a file
/// from elsewhere can have any: those that would make the array much larger than its contents are hashed.
template <class Id>
class IdMap {
public:
    void set(Id stored, Id id) {
        const std::size_t index = number_of(stored);
        if (index >= near_.size() && index < 8 * count_ + 1024) {
            near_.resize(index + 1);
        }
        (index < near_.size() ? near_[index] : far_[stored]) = id;
        ++count_;
    }

    /// None if it was never set.
    [[nodiscard]] Id operator[](Id stored) const {
        if (number_of(stored) < near_.size() && near_[number_of(stored)] != Id::none) {
            return near_[number_of(stored)];
        }
        const auto found = far_.find(stored);
        return found != far_.end() ? found->second : Id::none;
    }

private:
    std::vector<Id> near_;
    std::unordered_map<Id, Id> far_;
    std::size_t count_ = 0;
};

}  // namespace op
