// What a driver took of a task's stacks at one sample. It is unwound and dropped, and never stored.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace op {

enum class UserAbi : std::uint8_t { none, bits32, bits64 };

/// Indexed by the machine's 64-bit DWARF numbers, whatever the task's ABI.
using UserRegisters = std::array<std::uint64_t, 17>;

struct StackCopy {
    std::span<const std::uint64_t> kernel_frames;  ///< Innermost first, without the sample's own address.
    bool kernel_frames_cut = false;                ///< The driver knows that there were more.
    UserAbi abi = UserAbi::none;                   ///< None if the task has no user space to return to.
    UserRegisters registers{};
    std::span<const std::byte> user_bytes;  ///< From the user's stack pointer up.
    bool fills_window = false;              ///< The stack may go on beyond `user_bytes`.
    bool shortened = false;                 ///< Less was copied than the ring held, for want of room.
};

}  // namespace op
