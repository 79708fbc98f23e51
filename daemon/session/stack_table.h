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
    struct Key {
        StackId caller{};
        ImageId image{};
        std::uint64_t offset = 0;

        friend bool operator==(const Key&, const Key&) = default;
    };

    struct Hash {
        std::size_t operator()(const Key& key) const {
            constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
            const std::uint64_t ids = std::uint64_t{number_of(key.image)} << 32U | number_of(key.caller);
            return ((key.offset ^ (ids * odd >> 16U)) * odd) >> 32U;
        }
    };

    struct LastStack {
        StackId root{};
        std::vector<std::pair<WalkedFrame, StackId>> frames;  ///< Outermost first.
    };

    StackId id_of(StackId caller, const WalkedFrame& frame);
    StackId mark_of(Counter cut);
    StackId add(StackFrame frame);

    tsl::robin_map<Key, StackId, Hash> ids_;
    std::array<StackId, static_cast<std::size_t>(Counter::count)> marks_{};
    std::array<LastStack, 16> last_;
    std::vector<StackFrame> new_frames_;
    std::uint32_t last_id_ = 0;
};

}  // namespace op
