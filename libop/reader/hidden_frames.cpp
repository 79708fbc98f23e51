#include "libop/reader/hidden_frames.h"

#include <ranges>

namespace op {

StackId HiddenFrames::extend(StackId caller, ImageId image, FileOffset offset) {
    StackId& id = added_[{caller, image, offset}];
    if (id == StackId::none) {
        id = session_->stacks.add({static_cast<StackId>(session_->stacks.id_limit()), caller, image, offset});
    }
    return id;
}

void HiddenFrames::expand(const SampleBlock& block, const std::function<void(const SampleBlock&)>& visit) {
    if (std::ranges::all_of(block.rows,
                            [](const SampleRow& row) { return row.hidden_frames == StackId::none; })) {
        visit(block);
        return;
    }
    constexpr std::size_t max_frames = 256;  // Else a forged session could ask for any amount of work.
    std::map<ImageId, std::vector<SampleRow>> by_image;
    std::vector<StackId> frames;
    for (SampleRow row : block.rows) {
        frames.clear();
        for (StackId id = std::exchange(row.hidden_frames, StackId::none);
             id != StackId::none && frames.size() < max_frames; id = session_->stacks[id].caller) {
            frames.push_back(id);
        }
        ImageId image = block.image;
        for (const StackId id : std::views::reverse(frames)) {
            row.stack = extend(row.stack, image, row.offset);
            image = session_->stacks[id].image;
            row.offset = session_->stacks[id].offset;
        }
        by_image[image].push_back(row);
    }
    for (auto& [image, rows] : by_image) {
        visit({image, block.event, block.window_start, block.window_length, std::move(rows), block.kind});
    }
}

}  // namespace op
