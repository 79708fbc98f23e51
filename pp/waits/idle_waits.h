// Tells threads that are waiting for work from threads that are held up.
//
// The kernel sees no difference, so this goes by how a pool's threads behave: each spends most of its life in
// one wait, for a condition or for input, and nobody waits for it meanwhile.
#pragma once

#include "pp/profile/profile.h"

#include <set>
#include <tuple>

namespace op {

class IdleWaits {
public:
    explicit IdleWaits(const Profile& profile);

    [[nodiscard]] bool includes(const WaitEntry& entry) const;

private:
    using Key = std::tuple<TaskId, PlaceId, WaitReason>;

    [[nodiscard]] Key key_of(const WaitEntry& entry) const;

    /// Takes out the tasks that others were waiting for.
    void keep_awaited_tasks();

    const Profile* profile_;
    std::set<Key> idle_;
};

}  // namespace op
