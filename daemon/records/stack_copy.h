// What a driver took of a task's stacks at one sample. It is unwound and dropped, and never stored.
#pragma once

#include "daemon/records/sched_events.h"
#include "daemon/records/user_registers.h"
#include "module/opkin_python.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace op {

/// Where a goroutine left its own stack for the system stack. Both are 0 if the thread is running none.
struct Goroutine {
    std::uint64_t stack_pointer = 0;
    std::uint64_t program_counter = 0;
};

struct StackCopy {
    static constexpr std::size_t page_size = 4096;

    std::span<const std::uint64_t> kernel_frames;  ///< Innermost first, without the sample's own address.
    bool kernel_frames_cut = false;                ///< The driver knows that there were more.
    UserAbi abi = UserAbi::none;                   ///< None if the task has no user space to return to.
    UserRegisters registers{};
    std::uint64_t kernel_link = 0;          ///< On arm64, the link register of a sample in the kernel.
    std::span<const std::byte> user_bytes;  ///< From the user's stack pointer up.
    bool fills_window = false;              ///< The stack may go on beyond `user_bytes`.
    bool shortened = false;                 ///< Less was copied than the ring held, for want of room.

    /// The return addresses that the kernel found by following the frame pointer, whether or not it is one.
    std::span<const std::uint64_t> user_frames;
    /// From `perf record -g`, in place of all the user's above: the program counter, and those addresses.
    std::span<const std::uint64_t> user_chain;
    bool user_chain_cut = false;  ///< The kernel stopped at its limit.

    // From BPF or the module: pages past a hole in the stack, and those of a goroutine.
    std::span<const std::uint64_t> page_addresses;
    std::span<const std::byte> page_bytes;
    std::optional<Goroutine> goroutine;  ///< Set if the thread is on Go's system stack.

    /// From BPF or the module: the thread's Python frames. See module/opkin_python.h.
    std::span<const opkin_python_frame> python_frames;
    std::uint32_t python_flags = 0;

    SchedEvent sched;  ///< What --wall reports, if this is no sample of an event.
};

}  // namespace op
