#include "daemon/unwind/frame_rule.h"

#include <algorithm>
#include <utility>

namespace op {

std::optional<FrameRule> compact_rule(const FrameRow& row, const Architecture& architecture) {
    const std::int64_t size = architecture.word;
    const RegisterRule& return_address = row.registers[reg::program_counter];
    const bool is_in_link = architecture.has_link_register &&
                            return_address.kind == RegisterRule::Kind::from_register &&
                            return_address.base == reg::link && return_address.offset == 0;
    const bool is_saved = return_address.kind == RegisterRule::Kind::saved_at_offset &&
                          return_address.offset < 0 && return_address.offset > INT32_MIN;
    if (row.is_signal_frame || row.cfa.kind != RegisterRule::Kind::from_register ||
        !std::in_range<std::int32_t>(row.cfa.offset) || (!is_in_link && !is_saved) ||
        row.registers[reg::stack_pointer].kind != RegisterRule::Kind::same) {
        return std::nullopt;
    }
    FrameRule rule{.kind = FrameRule::Kind::offsets,
                   .evidence = row.evidence,
                   .cfa_register = row.cfa.base,
                   .cfa_offset = static_cast<std::int32_t>(row.cfa.offset),
                   .return_at = static_cast<std::uint32_t>(-return_address.offset)};
    for (std::size_t index = 0; index < reg::preserved.size(); ++index) {
        const RegisterRule& saved = row.registers.at(reg::preserved.at(index));
        const std::int64_t below =
            return_address.offset - std::clamp<std::int64_t>(saved.offset, INT32_MIN, 0);
        if (saved.kind == RegisterRule::Kind::saved_at_offset && saved.offset < 0 &&
            saved.offset > INT32_MIN && below % size == 0 && std::in_range<std::int8_t>(below / size)) {
            rule.saved_mask |= static_cast<std::uint8_t>(1U << index);
            rule.saved_at.at(index) = static_cast<std::int8_t>(below / size);
        } else if (saved.kind != RegisterRule::Kind::same && saved.kind != RegisterRule::Kind::undefined) {
            return std::nullopt;
        }
    }
    static_assert(reg::preserved[0] == reg::frame_pointer);
    // On arm64, tables describe a frame by the stack pointer even if it has a record.
    rule.has_frame_record = is_saved && rule.saved_at[0] == 1 &&
                            (architecture.has_link_register ||
                             (row.cfa.base == reg::frame_pointer && row.cfa.offset == rule.return_at + size));
    return rule;
}

const FrameRule& frame_pointer_rule(unsigned word) {
    const auto compile = [](unsigned size) {
        return compact_rule(frame_pointer_row(size), x86_architecture(size)).value_or(FrameRule{});
    };
    static const std::array rules{compile(4), compile(8)};
    return rules.at(word / 8);
}

}  // namespace op
