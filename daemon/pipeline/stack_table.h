// Interns stacks as (caller, frame) pairs, so that each is stored once and shares its outer part.
#pragma once

#include "daemon/records/counters.h"
#include "libop/format/tables.h"

#include <span>
#include <utility>

namespace op {

struct CallSite {
    ImageId image{};
    bool is_signal_frame = false;
    bool is_hidden = false;
    FileOffset offset;  ///< Within the calling instruction, or the one that was interrupted.

    friend bool operator==(const CallSite&, const CallSite&) = default;
};

class StackTable {
public:
    /// `frames` are innermost first. `cut` is why they do not reach the root. Samples of one thread mostly
    /// share their outer frames, so `tid` speeds the search.
    StackId intern(std::span<const CallSite> frames, std::optional<Counter> cut, std::uint32_t tid);

    /// Once its frames have been taken: each will be described afresh, under a new id.
    void forget();

    /// The frames that are new since the last call.
    [[nodiscard]] std::vector<StackFrame> take_frames() { return std::exchange(new_frames_, {}); }

private:
    /// It is hashed by the whole path down to it, not by its caller's id, so that the slots of a stack's
    /// frames can all be prefetched at once. No library's hash map allows that.
    struct Slot {
        FileOffset offset;  ///< Its top bit says whether the frame is hidden.
        ImageId image{};
        StackId caller{};
        StackId id{};  ///< None if the slot is free.
        std::uint32_t path_hash = 0;
    };

    struct Step {
        CallSite frame;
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
    StackId id_of(StackId caller, const CallSite& frame, std::uint32_t path_hash);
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
