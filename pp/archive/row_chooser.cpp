#include "pp/archive/row_chooser.h"

namespace op {

bool RowChooser::keeps(const SampleBlock& block, const SampleRow& row, std::uint32_t recording) {
    // Keep rows that are attributed to another image too, since a call-stack report includes them.
    if (!selection_.keeps_event(recording, block.event) || !selection_.keeps_cpu(row.cpu) ||
        selection_.file(row.context, block.image).verdict == Selection::Verdict::dropped) {
        left_out_ += block.arcs ? 0 : row.samples;
        return false;
    }
    kept_ += block.arcs ? 0 : row.samples;
    std::set<FileOffset>& sampled = images_[block.image];
    if (!block.arcs) {
        sampled.insert(row.offset);
    }
    lacks_callers_ |= query_->exclude_dependent && row.stack != StackId::none;
    for (StackId id = row.stack;
         !query_->exclude_dependent && id != StackId::none && frames_.insert(id).second;
         id = session_->stacks[id].caller) {
        images_.try_emplace(session_->stacks[id].image);
    }
    return true;
}

}  // namespace op
