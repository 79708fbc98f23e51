#include "pp/archive/row_chooser.h"

namespace op {

bool RowChooser::keeps(const SampleBlock& block, const SampleRow& row, std::uint32_t recording) {
    // Keep rows that are attributed to another image too, since a call-stack report includes them. The
    // timeline is of no image, and goes with its programs.
    const bool is_chosen = (block.is_of_timeline() || (selection_.keeps_event(recording, block.event) &&
                                                       selection_.keeps_cpu(row.cpu))) &&
                           selection_.file(row.context, block.image).verdict != Selection::Verdict::dropped;
    (is_chosen ? kept_ : left_out_) += block.has_samples() ? row.samples : 0;
    if (!is_chosen) {
        return false;
    }
    if (block.has_samples()) {
        images_[block.image].insert(row.offset);
    } else if (!block.is_of_timeline()) {
        images_.try_emplace(block.image);
    }
    lacks_callers_ |= query_->exclude_dependent && row.stack != StackId::none;
    for (const StackId stack : {row.stack, row.hidden_frames, session_->causes[row.cause].stack}) {
        for (StackId id = stack;
             !query_->exclude_dependent && id != StackId::none && frames_.insert(id).second;
             id = session_->stacks[id].caller) {
            images_.try_emplace(session_->stacks[id].image);
        }
    }
    return true;
}

}  // namespace op
