// The stack frames of a tables page as they are stored: in columns, since they are most of a session with
// stacks.
#pragma once

#include "libop/format/tables.h"

#include <string_view>

namespace op {

/// The field of a TablesPage that has them.
inline constexpr std::uint32_t frames_field = 4;

/// Stands for `frames` in a list of fields.
struct FrameColumns {
    std::vector<StackFrame>* frames = nullptr;

    [[nodiscard]] std::string encode() const;
    /// Appends to the frames. False if it is malformed.
    [[nodiscard]] bool decode(std::string_view stored) const;
};

/// No fewer than decode() would give, and found without decoding.
[[nodiscard]] std::uint64_t most_frames_in(std::string_view stored);

}  // namespace op
