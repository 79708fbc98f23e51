// A row of an unwind table, reduced to the few bytes that nearly all rows need.
#pragma once

#include "daemon/unwind/frame_row.h"

namespace op {

/// How control came to be at an address.
enum class Arrival : std::uint8_t {
    interrupted,
    system_call,  ///< As for a call, the instruction that matters is the one before.
    call,
};

struct FrameRule {
    enum class Kind : std::uint8_t {
        offsets,  ///< All is in this rule.
        row,      ///< `cfa_offset` is the index of a whole row.
        outermost,
        no_data,
        no_image,
        other_stack,  ///< The caller is on a stack that cannot be found.
        // These have offsets too, which hold only on the goroutine's own stack. See go_stacks.h.
        go_writes_stack_pointer,
        go_calls_on_system_stack,
        go_grows_stack,
    };

    Kind kind = Kind::no_data;
    Evidence evidence = Evidence::table;
    Register cfa_register = 0;
    bool is_signal_frame = false;
    bool is_planted = false;  ///< It is returned to, but made no call.
    /// The frame pointer points to the caller's, with the return address above that.
    bool has_frame_record = false;
    std::uint8_t saved_mask = 0;  ///< Which of reg::preserved are saved.
    std::int32_t cfa_offset = 0;
    /// How far below the CFA the return address is. 0 if it is in the link register.
    std::uint32_t return_at = 0;
    std::array<std::int8_t, reg::preserved.size()> saved_at{};  ///< In words below that.

    [[nodiscard]] bool is_guess() const { return evidence != Evidence::table; }
    /// Whether to try every other way first.
    [[nodiscard]] bool is_weak() const {
        return kind == Kind::no_data || evidence >= Evidence::return_after_call;
    }
};

/// Empty if the row needs more than offsets.
[[nodiscard]] std::optional<FrameRule> compact_rule(const FrameRow& row, const Architecture& architecture);

[[nodiscard]] const FrameRule& frame_pointer_rule(unsigned word);

}  // namespace op
