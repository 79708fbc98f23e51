// Decodes the few arm64 instructions that say where control and the stack go.
#pragma once

#include "libop/elf/byte_cursor.h"

#include <optional>

namespace op {

struct Arm64Instruction {
    static constexpr std::size_t size = 4;
    static constexpr unsigned fp = 29;
    static constexpr unsigned lr = 30;
    static constexpr unsigned sp = 31;  ///< As a base or in an addition. Elsewhere it reads as zero.

    /// With too few bytes it is 0, which is undefined.
    explicit Arm64Instruction(std::string_view code)
        : bits(static_cast<std::uint32_t>(ByteCursor(code).number(size))) {}

    [[nodiscard]] bool is(std::uint32_t pattern, std::uint32_t mask = UINT32_MAX) const {
        return (bits & mask) == pattern;
    }
    [[nodiscard]] unsigned field(unsigned first, unsigned width) const {
        return bits >> first & ((1U << width) - 1);
    }
    [[nodiscard]] std::int64_t signed_field(unsigned first, unsigned width) const {
        return std::int64_t{field(first, width)} - (std::int64_t{field(first + width - 1, 1)} << width);
    }
    [[nodiscard]] unsigned destination() const { return field(0, 5); }
    [[nodiscard]] unsigned base() const { return field(5, 5); }

    // Each includes the forms that authenticate their target.
    [[nodiscard]] bool is_direct_call() const { return is(0x94000000, 0xfc000000); }
    [[nodiscard]] bool is_indirect_call() const { return is(0xd63f0000, 0xfefff000); }
    [[nodiscard]] bool is_call() const { return is_direct_call() || is_indirect_call(); }
    [[nodiscard]] bool is_direct_jump() const { return is(0x14000000, 0xfc000000); }
    [[nodiscard]] bool is_indirect_jump() const { return is(0xd61f0000, 0xfefff000); }
    [[nodiscard]] bool is_return() const { return is(0xd65f0000, 0xfffff000); }
    /// UDF, BRK or HLT.
    [[nodiscard]] bool is_trap() const {
        return is(0, 0xffff0000) || is(0xd4200000, 0xffe00000) || is(0xd4400000, 0xffe00000);
    }
    /// NOP, BTI, and those that sign or authenticate a return address.
    [[nodiscard]] bool is_hint() const { return is(0xd503201f, 0xfffff01f); }

    /// Where a direct call, or a jump with or without a condition, leads from `address`.
    [[nodiscard]] std::optional<std::uint64_t> target(std::uint64_t address) const {
        const auto at = [&](std::int64_t steps) { return address + static_cast<std::uint64_t>(4 * steps); };
        if (is_direct_call() || is_direct_jump()) {
            return at(signed_field(0, 26));
        }
        if (is(0x54000000, 0xff000000) || is(0x34000000, 0x7e000000)) {  // B.cond, CBZ, CBNZ
            return at(signed_field(5, 19));
        }
        return is(0x36000000, 0x7e000000) ? std::optional(at(signed_field(5, 14))) : std::nullopt;  // TBZ
    }

    /// The page that an ADRP at `address` gives.
    [[nodiscard]] std::optional<std::uint64_t> page(std::uint64_t address) const {
        const auto pages = static_cast<std::uint64_t>(4 * signed_field(5, 19) + field(29, 2));
        return is(0x90000000, 0x9f000000) ? std::optional((address / 4096 + pages) * 4096) : std::nullopt;
    }

    /// What a 64-bit ADD or SUB of a constant adds to base(). MOV to or from the stack pointer adds 0.
    [[nodiscard]] std::optional<std::int64_t> addend() const {
        const std::int64_t amount = std::int64_t{field(10, 12)} << (12 * field(22, 1));
        return is(0x91000000, 0xbf800000) ? std::optional(field(30, 1) != 0 ? -amount : amount)
                                          : std::nullopt;
    }

    /// A load or store of one or two registers, at a constant distance from base().
    struct Transfer {
        bool is_load = false;
        bool is_of_words = false;        ///< Whole general registers, and not parts or vectors.
        std::optional<unsigned> second;  ///< The first is destination().
        std::int64_t offset = 0;
        std::int64_t base_change = 0;
    };
    [[nodiscard]] std::optional<Transfer> transfer() const {
        const bool is_vector = field(26, 1) != 0;
        const unsigned width = field(30, 2);
        const bool is_load = field(22, 1) != 0;
        // The two bits that say whether the base changes, before or after, are alike in both forms.
        const auto indexed = [](Transfer found, std::int64_t amount, unsigned mode) {
            found.offset = mode == 1 ? 0 : amount;
            found.base_change = mode % 2 == 1 ? amount : 0;
            return found;
        };
        if (is(0x28000000, 0x3a000000)) {
            const std::int64_t scale = 4 << (is_vector ? width : width / 2);
            return indexed({is_load, !is_vector && width == 2, field(10, 5)}, scale * signed_field(15, 7),
                           field(23, 2));
        }
        const Transfer single{is_load, !is_vector && width == 3 && field(23, 1) == 0};
        if (is(0x38000000, 0x3b200000)) {
            return indexed(single, signed_field(12, 9), field(10, 2));
        }
        return is(0x39000000, 0x3b000000) ? std::optional(indexed(single, field(10, 12) << width, 0))
                                          : std::nullopt;
    }

    /// How far it moves the stack pointer, if by a constant.
    [[nodiscard]] std::int64_t stack_change() const {
        if (base() != sp) {
            return 0;
        }
        return destination() == sp && addend() ? addend().value_or(0)
                                               : transfer().value_or(Transfer{}).base_change;
    }

    std::uint32_t bits;
};

}  // namespace op
