#include "daemon/session/stack_table.h"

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

StackId StackTable::id_of(StackId caller, const WalkedFrame& frame) {
    StackId& id = ids_[{caller, frame.image, frame.offset.value}];
    if (id == StackId::none) {
        id = add({.caller = caller,
                  .image = frame.image,
                  .offset = frame.offset,
                  .is_signal_frame = frame.is_signal_frame});
    }
    return id;
}

StackId StackTable::intern(std::span<const WalkedFrame> frames, std::optional<Counter> cut,
                           std::uint32_t tid) {
    // Forgetting bounds the memory. A stack that comes again is then stored again, under another id.
    constexpr std::size_t most_remembered = 500'000;
    if (ids_.size() > most_remembered) {
        ids_.clear();
    }
    StackId id = cut ? mark_of(*cut) : StackId::none;
    LastStack& last = last_.at(tid % last_.size());
    if (std::exchange(last.root, id) != id) {
        last.frames.clear();
    }
    std::size_t depth = 0;
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame, ++depth) {
        if (depth >= last.frames.size() || last.frames[depth].first != *frame) {
            last.frames.resize(depth);
            last.frames.emplace_back(*frame, id_of(id, *frame));
        }
        id = last.frames[depth].second;
    }
    return id;
}

}  // namespace op
