// The encoding of HotSpot's debug data, which it calls UNSIGNED5.
#pragma once

#include "libop/elf/byte_cursor.h"

namespace op {

/// From JDK 20, no byte is 0.
inline std::uint32_t take_packed(ByteCursor& bytes, std::uint64_t vm_version) {
    constexpr std::uint32_t first_continuing_byte = 192;
    const std::uint32_t least_byte = vm_version >= 20 ? 1 : 0;
    std::uint32_t value = 0;
    std::uint32_t byte = first_continuing_byte;
    for (unsigned shift = 0; shift <= 24 && byte >= first_continuing_byte; shift += 6) {
        byte = bytes.byte();
        value += (byte - least_byte) << shift;
    }
    return value;
}

/// It wraps at 32 bits.
inline std::uint32_t take_packed_signed(ByteCursor& bytes, std::uint64_t vm_version) {
    const std::uint32_t value = take_packed(bytes, vm_version);
    return (value >> 1U) ^ (0 - (value & 1U));
}

}  // namespace op
