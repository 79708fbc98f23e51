// Interns stacks as (caller, frame) pairs, so that each is stored once and shares its outer part.
#pragma once

#include "daemon/unwind/unwinder.h"

namespace op {

class StackTable {
public:
    /// `frames` are innermost first. `cut` is why they do not reach the root. Samples of one thread mostly
    /// share their outer frames, so `tid` speeds the search.
    StackId intern(std::span<const WalkedFrame> frames, std::optional<Counter> cut, std::uint32_t tid);

    /// Once its frames have been taken: each will be described afresh, under a new id.
    void forget();

    /// The frames that are new since the last call.
    [[nodiscard]] std::vector<StackFrame> take_frames() { return std::exchange(new_frames_, {}); }

private:
    /// Its place in the table follows from the whole path down to it, and not from its caller's id. So the
    /// places of a stack's frames can all be fetched from memory at once.
    struct Slot {
        FileOffset offset;
        ImageId image{};
        StackId caller{};
        StackId id{};  ///< None if the slot is free.
        std::uint32_t path_hash = 0;
    };

    struct Step {
        WalkedFrame frame;
        std::uint64_t path_hash = 0;
        StackId id{};
    };

    struct LastStack {
        StackId root{};
        std::vector<Step> frames;  ///< Outermost first.
    };

    /// The one with those values but for the id, or else the free one where they belong.
    Slot& slot_for(const Slot& wanted);
    void make_room(std::size_t more);
    StackId id_of(StackId caller, const WalkedFrame& frame, std::uint32_t path_hash);
    StackId mark_of(Counter cut);
    StackId add(StackFrame frame);

    std::vector<Slot> slots_ = std::vector<Slot>(1024);  ///< A power of two.
    std::size_t slots_in_use_ = 0;
    std::array<StackId, static_cast<std::size_t>(Counter::count)> marks_{};
    std::array<LastStack, 16> last_;
    std::vector<StackFrame> new_frames_;
    std::uint32_t last_id_ = 0;
};

}  // namespace op
