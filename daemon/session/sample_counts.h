// The counts of the window that is open.
#pragma once

#include "daemon/track/code_streams.h"
#include "libop/store/sample_block.h"

#include <tsl/robin_map.h>

namespace op {

struct SampleKey {
    ImageId image{};
    std::uint32_t event = 0;
    std::uint32_t slice = 0;  ///< See CodeStreams.
    ContextId context{};
    StackId stack{};
    std::uint32_t cpu = no_cpu;
    FileOffset offset;

    friend auto operator<=>(const SampleKey&, const SampleKey&) = default;
};

class SampleCounts {
public:
    void add(const SampleKey& key, std::uint64_t weight) {
        Count& count = counts_[key];
        ++count.samples;
        count.weight += weight;
    }

    /// Empties it. The blocks are sorted by image. Only those of a slice have their time yet.
    [[nodiscard]] std::vector<SampleBlock> take_blocks(const std::vector<TimeSlice>& slices);

private:
    struct Count {
        std::uint64_t samples = 0;
        std::uint64_t weight = 0;
    };

    struct Hash {
        std::size_t operator()(const SampleKey& key) const {
            constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
            std::uint64_t hash = (key.offset.value ^ (std::uint64_t{number_of(key.image)} << 32U)) * odd;
            hash = (hash ^ (hash >> 32U) ^ number_of(key.context) ^
                    (std::uint64_t{number_of(key.stack)} << 32U)) *
                   odd;
            hash = (hash ^ (hash >> 32U) ^ key.cpu ^ (std::uint64_t{key.event ^ (key.slice << 8U)} << 32U)) *
                   odd;
            return hash ^ (hash >> 32U);
        }
    };

    tsl::robin_map<SampleKey, Count, Hash> counts_;
};

}  // namespace op
