// The counts of the window that is open.
//
// Within a window most samples differ, and rows are stored in order. So samples are listed and then sorted,
// which costs less than finding each in a table first.
#pragma once

#include "daemon/pipeline/code_streams.h"
#include "libop/format/sample_block.h"

namespace op {

struct SampleKey {
    ImageId image{};
    BlockKind kind = BlockKind::samples;
    std::uint16_t event = 0;
    std::uint32_t slice = 0;  ///< See CodeStreams.
    ContextId context{};
    StackId stack{};
    std::uint32_t cpu = no_cpu;
    FileOffset offset;
    CauseId cause{};
    StackId hidden_frames{};

    friend auto operator<=>(const SampleKey&, const SampleKey&) = default;
};

class SampleCounts {
public:
    void add(const SampleKey& key, std::uint64_t weight, std::uint64_t samples = 1) {
        counts_.push_back({key, samples, weight});
        if (counts_.size() >= next_merge_) {
            merge();
        }
    }

    [[nodiscard]] bool empty() const { return counts_.empty(); }

    /// Empties it. The blocks are sorted by image. Only those of a slice have their time yet.
    [[nodiscard]] std::vector<SampleBlock> take_blocks(const std::vector<TimeSlice>& slices);

private:
    struct Count {
        SampleKey key;
        std::uint64_t samples = 0;
        std::uint64_t weight = 0;
    };

    static constexpr std::size_t min_merged = std::size_t{1} << 16U;

    /// Sorts them, and leaves one for each key.
    void merge();

    std::vector<Count> counts_;
    std::size_t next_merge_ = min_merged;
};

}  // namespace op
