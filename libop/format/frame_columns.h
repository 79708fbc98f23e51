// The stack frames of a tables page as they are stored: in columns, since they are most of a session with
// stacks.
#pragma once

#include "libop/format/tables.h"

#include <string_view>

namespace op {

/// The field of a TablesPage that has them.
inline constexpr std::uint32_t frames_field = 4;

/// Represents `frames` in a fields() function.
struct FrameColumns {
    std::vector<StackFrame>* frames = nullptr;

    [[nodiscard]] std::string encode() const;
    /// Appends to the frames. False if it is malformed.
    [[nodiscard]] bool decode(std::string_view stored) const;
};

/// An upper bound on the number of frames, found without decoding them.
[[nodiscard]] std::uint64_t max_frames_in(std::string_view stored);

}  // namespace op
