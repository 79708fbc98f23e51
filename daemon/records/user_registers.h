// The user registers that unwinding needs, in one layout for every architecture.
#pragma once

#include "module/opkin_records.h"

#include <elf.h>

#include <array>
#include <cstdint>

namespace op {

enum class UserAbi : std::uint8_t {
    none,
    x86_32,
    x86_64,
    arm64,
    unknown,  ///< Such as 32-bit Arm. Only the program counter is of use.
};

/// `machine` is an ELF machine: that of a file, or of the kernel that ran a task.
[[nodiscard]] constexpr UserAbi user_abi(unsigned machine, bool is_64_bit) {
    if (machine == EM_X86_64 || machine == EM_386) {
        return is_64_bit ? UserAbi::x86_64 : UserAbi::x86_32;
    }
    return machine == EM_AARCH64 && is_64_bit ? UserAbi::arm64 : UserAbi::unknown;
}

#ifdef __aarch64__
inline constexpr unsigned own_machine = EM_AARCH64;
#else
inline constexpr unsigned own_machine = EM_X86_64;
#endif

/// See OPKIN_USER_REGISTERS for their order.
using UserRegisters = std::array<std::uint64_t, OPKIN_USER_REGISTERS>;
/// An index into UserRegisters.
using Register = std::uint8_t;
inline constexpr std::size_t register_count = OPKIN_USER_REGISTERS;

namespace reg {
inline constexpr Register link = 0;  ///< On arm64, where a call puts its return address.
inline constexpr Register frame_pointer = OPKIN_FRAME_POINTER;
inline constexpr Register stack_pointer = OPKIN_STACK_POINTER;
inline constexpr Register program_counter = 16;
/// What a function may have to save for its caller, in any ABI.
inline constexpr std::array<Register, 8> preserved{frame_pointer, 3, 12, 13, 14, 15, 4, 5};
}  // namespace reg

/// The number that DWARF and perf give each on arm64. 31 is the stack pointer, and 32 the program counter.
inline constexpr std::array<std::uint8_t, register_count> arm64_register_numbers = OPKIN_ARM64_REGISTERS;

}  // namespace op
