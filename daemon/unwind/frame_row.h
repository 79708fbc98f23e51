// How to get a caller's registers at one address: a row of DWARF's call frame table.
#pragma once

#include "daemon/unwind/architecture.h"
#include "libop/elf/eh_frame.h"

namespace op {

struct RegisterRule {
    enum class Kind : std::uint8_t {
        same,
        undefined,
        saved_at_offset,  ///< From the CFA, which is the stack pointer before the call.
        is_offset,
        from_register,  ///< It is `base` plus `offset`.
        saved_at_expression,
        is_expression,
    };

    Kind kind = Kind::same;
    Register base = 0;
    std::int64_t offset = 0;
    std::string expression;
};

/// What a row rests on, the surest first.
enum class Evidence : std::uint8_t {
    table,
    return_path,        ///< The instructions from there to a return.
    frame_pointer,      ///< The function is shown to have set it.
    return_after_call,  ///< A return right after a call. If the call never returns, that is another
                        ///< function's.
    indirect_jump,      ///< It may be a tail call, or a jump within the function.
};

struct FrameRow {
    RegisterRule cfa;
    std::array<RegisterRule, register_count> registers;  ///< The return address is the program counter.
    bool is_signal_frame = false;
    Evidence evidence = Evidence::table;
};

/// Empty if the instructions are damaged.
[[nodiscard]] std::optional<FrameRow> row_at(const FrameEntry& entry, ElfAddress address,
                                             const Architecture& architecture);

/// The row for a function that has put a frame record at the top of its frame, and points to it.
[[nodiscard]] FrameRow frame_pointer_row(unsigned word);

}  // namespace op
