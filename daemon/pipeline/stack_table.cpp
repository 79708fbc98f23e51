#include "daemon/pipeline/stack_table.h"

#include <algorithm>
#include <bit>

namespace op {

StackId StackTable::add(StackFrame frame) {
    frame.id = static_cast<StackId>(++last_id_);
    return new_frames_.emplace_back(std::move(frame)).id;
}

void StackTable::forget() {
    const std::uint32_t last_id = last_id_;
    *this = {};
    last_id_ = last_id;
}

StackId StackTable::mark_of(Counter cut) {
    StackId& mark = marks_.at(static_cast<std::size_t>(cut));
    if (mark == StackId::none) {
        mark = add({.cut_reason = std::string(stored_name(cut).substr(counter_group::truncated.size()))});
    }
    return mark;
}

StackTable::Slot& StackTable::slot_for(const Slot& wanted) {
    for (std::size_t place = wanted.path_hash;; ++place) {
        Slot& slot = slots_[place & (slots_.size() - 1)];
        if (slot.id == StackId::none ||
            (slot.caller == wanted.caller && slot.offset == wanted.offset && slot.image == wanted.image)) {
            return slot;
        }
    }
}

void StackTable::make_room(std::size_t more) {
    constexpr std::size_t max_slots = std::size_t{1} << 19U;
    while (slots_in_use_ + more > slots_.size() / 4 * 3) {
        if (slots_.size() >= max_slots && slots_in_use_ != 0) {
            // Forgetting bounds the memory. A stack that comes again is then stored again, under another id.
            std::ranges::fill(slots_, Slot{});
            slots_in_use_ = 0;
            continue;
        }
        for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
            if (slot.id != StackId::none) {
                slot_for(slot) = slot;
            }
        }
    }
}

StackId StackTable::id_of(StackId caller, const CallSite& frame, std::uint32_t path_hash) {
    const Slot wanted{frame.offset + (frame.is_hidden ? std::uint64_t{1} << 63U : 0), frame.image, caller,
                      StackId::none, path_hash};
    Slot& slot = slot_for(wanted);
    if (slot.id == StackId::none) {
        slot = wanted;
        slot.id = add({.caller = caller,
                       .image = frame.image,
                       .offset = frame.offset,
                       .is_signal_frame = frame.is_signal_frame,
                       .is_hidden = frame.is_hidden});
        ++slots_in_use_;
    }
    return slot.id;
}

StackId StackTable::intern(std::span<const CallSite> frames, std::optional<Counter> cut, std::uint32_t tid) {
    make_room(frames.size());
    const StackId root = cut ? mark_of(*cut) : StackId::none;
    LastStack& last = last_.at(tid % last_.size());
    if (std::exchange(last.root, root) != root) {
        last.frames.clear();
    }
    const auto at_depth = [&](std::size_t depth) -> const CallSite& {
        return frames[frames.size() - 1 - depth];
    };
    std::size_t shared = 0;
    while (shared < std::min(frames.size(), last.frames.size()) &&
           last.frames[shared].frame == at_depth(shared)) {
        ++shared;
    }
    last.frames.resize(frames.size());

    std::uint64_t hash = shared == 0 ? number_of(root) : last.frames[shared - 1].path_hash;
    for (std::size_t depth = shared; depth < frames.size(); ++depth) {
        const CallSite& frame = at_depth(depth);
        hash = (std::rotl(hash, 29) ^ frame.offset.value ^ (std::uint64_t{number_of(frame.image)} << 40U)) *
                   0x9e3779b97f4a7c15 +
               1;
        last.frames[depth] = {frame, hash};
        __builtin_prefetch(&slots_[(hash >> 32U) & (slots_.size() - 1)]);
    }
    StackId id = shared == 0 ? root : last.frames[shared - 1].id;
    for (Step& step : std::span(last.frames).subspan(shared)) {
        id = step.id = id_of(id, step.frame, static_cast<std::uint32_t>(step.path_hash >> 32U));
    }
    return id;
}

}  // namespace op
