#include "daemon/unwind/frame_rule.h"

#include <utility>

namespace op {

std::optional<FrameRule> compact_rule(const FrameRow& row, unsigned word) {
    const std::int64_t size = word;
    const RegisterRule& return_address = row.registers[x86::program_counter];
    if (row.is_signal_frame || row.cfa.kind != RegisterRule::Kind::from_register ||
        !std::in_range<std::int32_t>(row.cfa.offset) ||
        return_address.kind != RegisterRule::Kind::saved_at_offset || return_address.offset != -size ||
        row.registers[x86::stack_pointer].kind != RegisterRule::Kind::same) {
        return std::nullopt;
    }
    FrameRule rule{.kind = FrameRule::Kind::offsets,
                   .evidence = row.evidence,
                   .cfa_register = row.cfa.base,
                   .cfa_offset = static_cast<std::int32_t>(row.cfa.offset)};
    for (std::size_t index = 0; index < x86::preserved.size(); ++index) {
        const RegisterRule& saved = row.registers.at(x86::preserved.at(index));
        if (saved.kind == RegisterRule::Kind::saved_at_offset && saved.offset < 0 &&
            saved.offset >= -UINT8_MAX * size && saved.offset % size == 0) {
            rule.saved_mask |= static_cast<std::uint8_t>(1U << index);
            rule.saved_at.at(index) = static_cast<std::uint8_t>(-saved.offset / size);
        } else if (saved.kind != RegisterRule::Kind::same && saved.kind != RegisterRule::Kind::undefined) {
            return std::nullopt;
        }
    }
    static_assert(x86::preserved[0] == x86::frame_pointer);
    rule.has_frame_record =
        row.cfa.base == x86::frame_pointer && row.cfa.offset == 2 * size && rule.saved_at[0] == 2;
    return rule;
}

const FrameRule& frame_pointer_rule(unsigned word) {
    const auto compile = [](unsigned size) {
        return compact_rule(x86::frame_pointer_row(size), size).value_or(FrameRule{});
    };
    static const std::array rules{compile(4), compile(8)};
    return rules.at(word / 8);
}

}  // namespace op
