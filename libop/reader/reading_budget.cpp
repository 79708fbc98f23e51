#include "libop/reader/reading_budget.h"

#include "libop/base/error.h"
#include "libop/format/frame_columns.h"
#include "libop/format/message.h"

#include <fmt/format.h>

namespace op {
namespace {

constexpr std::uint64_t allowance = std::uint64_t{256} << 20U;
/// Twice what the frames of a deep recursion reach.
constexpr std::uint64_t max_expansion = 4096;
constexpr std::uint64_t entry_size = 512;  // In memory, at most, without its strings.
constexpr std::uint64_t frame_size = 128;

std::uint64_t decoded_size(const Block& block) {
    std::uint64_t size = block.payload.size();
    message::for_each_field(block.payload, [&](std::uint32_t tag, std::string_view content) {
        const bool has_frames = block.kind == BlockKind::tables && tag == frames_field;
        size += entry_size + (has_frames ? frame_size * max_frames_in(content) : 0);
    });
    return size;
}

}  // namespace

void ReadingBudget::charge(const Block& block, std::string_view name) {
    stored_ += block.stored_size;
    spent_ += decoded_size(block);
    if (spent_ > allowance + max_expansion * stored_) {
        throw Error(fmt::format("{} is refused at offset {}: its blocks expand to over {} times their size",
                                name, block.offset, max_expansion),
                    "No recorder writes such data. Get another copy of it, or record again.");
    }
}

void CountBudget::charge(const SampleBlock& block) {
    std::uint64_t& total_weight = weights_[{block.kind, block.event}];
    std::uint64_t samples = samples_;
    std::uint64_t weight = total_weight;
    for (const SampleRow& row : block.rows) {
        samples += row.samples;
        weight += row.weight;
        if ((samples | weight | row.samples | row.weight) > INT64_MAX) {
            throw Error(
                "the counts add up to more than 63 bits can hold",
                "Choose fewer sessions, or a span with time:FROM..TO. If the recording was short, its "
                "files are not as a recorder wrote them.");
        }
    }
    samples_ = samples;
    total_weight = weight;
}

}  // namespace op
