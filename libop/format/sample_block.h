// The counts of one image, event and window: the unit that sample files are made of.
#pragma once

#include "libop/base/address.h"
#include "libop/base/clock.h"
#include "libop/format/block.h"
#include "libop/format/ids.h"

#include <string>
#include <string_view>
#include <vector>

namespace op {

inline constexpr std::uint32_t no_cpu = UINT32_MAX;

struct SampleRow {
    ContextId context{};
    StackId stack{};
    std::uint32_t cpu = no_cpu;
    FileOffset offset;
    std::uint64_t samples = 0;
    std::uint64_t weight = 0;  ///< The events that the samples stand for.
    /// Set for a wait. Its stack is then whole, and its offset is that of the frame that asked for it.
    CauseId cause{};
    /// Set if the sample fell in an interpreter's own frames. They are a stack apart, beneath the row's
    /// offset.
    StackId hidden_frames{};

    friend auto operator<=>(const SampleRow&, const SampleRow&) = default;
};

struct SampleBlock {
    ImageId image{};
    std::uint32_t event = 0;
    Nanoseconds window_start = 0;
    Nanoseconds window_length = 0;
    std::vector<SampleRow> rows;  ///< Any order is valid; sorted rows compress best.
    /// Arcs are calls into the image: each has a stack of one frame, its caller.
    BlockKind kind = BlockKind::samples;

    /// Only these count as samples in the accounts.
    [[nodiscard]] bool has_samples() const { return kind == BlockKind::samples; }

    /// Whether its rows are of tasks and times, in no image.
    [[nodiscard]] bool is_of_timeline() const {
        return kind == BlockKind::spans || kind == BlockKind::task_times;
    }

    /// 0 unless has_samples().
    [[nodiscard]] std::uint64_t samples() const;
};

[[nodiscard]] std::string encode_samples(const SampleBlock& block);

/// Reuses the memory of `block`. False if the payload is malformed.
[[nodiscard]] bool decode_samples(std::string_view payload, SampleBlock& block);

/// The same for a stored block. False too if it is of a kind that has no rows.
[[nodiscard]] bool decode_rows(const Block& stored, SampleBlock& block);

/// The block's `window_start`, without decoding its rows. 0 if the payload is malformed.
[[nodiscard]] Nanoseconds window_start_of(std::string_view payload);

}  // namespace op
