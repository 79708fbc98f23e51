#include "daemon/perf/perf_registers.h"

#include <linux/perf_event.h>

#include <bit>

namespace op {
namespace {

using PerfNumbers = std::array<std::uint8_t, register_count>;
constexpr PerfNumbers x86_register_numbers{0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8};

/// By perf's number. One that is not wanted has register_count.
constexpr std::array<Register, 64> registers_by_number(const PerfNumbers& numbers) {
    std::array<Register, 64> registers{};
    registers.fill(register_count);
    for (std::size_t name = 0; name < register_count; ++name) {
        registers.at(numbers.at(name)) = static_cast<Register>(name);
    }
    return registers;
}

constexpr auto x86_registers = registers_by_number(x86_register_numbers);
constexpr auto arm64_registers = registers_by_number(arm64_register_numbers);

}  // namespace

std::uint64_t perf_register_mask(unsigned machine) {
    std::uint64_t mask = 0;
    for (const unsigned number : machine == EM_AARCH64 ? arm64_register_numbers : x86_register_numbers) {
        mask |= std::uint64_t{1} << number;
    }
    return mask;
}

std::uint64_t perf_program_counter_mask(unsigned machine) {
    return std::uint64_t{1} << (machine == EM_AARCH64 ? arm64_register_numbers : x86_register_numbers).back();
}

void take_perf_registers(RecordCursor& fields, unsigned machine, std::uint64_t mask, StackCopy& stack) {
    const auto abi = fields.take<std::uint64_t>();
    stack.abi =
        abi == PERF_SAMPLE_REGS_ABI_NONE ? UserAbi::none : user_abi(machine, abi != PERF_SAMPLE_REGS_ABI_32);
    const auto& registers = machine == EM_AARCH64 ? arm64_registers : x86_registers;
    const bool is_numbered = user_abi(machine, true) != UserAbi::unknown;
    for (; mask != 0 && stack.abi != UserAbi::none; mask &= mask - 1) {
        const Register name = registers[static_cast<std::size_t>(std::countr_zero(mask))];
        if (const auto value = fields.take<std::uint64_t>(); is_numbered && name < register_count) {
            stack.registers[name] = value;
        }
    }
}

}  // namespace op
