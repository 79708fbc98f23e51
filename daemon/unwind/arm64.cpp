#include "daemon/unwind/arm64_paths.h"
#include "libop/elf/arm64_instruction.h"

#include <algorithm>

namespace op {
namespace {

/// The instruction so many places on from `address`.
Arm64Instruction instruction_near(const CodeReader& code, ElfAddress address, std::int64_t steps) {
    return Arm64Instruction(code.bytes_at(address + static_cast<std::uint64_t>(4 * steps), 4));
}

/// Whether one of the few instructions before `address` is that one, with no jump or return since.
bool closely_follows(const CodeReader& code, ElfAddress address, std::uint32_t wanted, int most) {
    for (int back = 1; back <= most; ++back) {
        const Arm64Instruction instruction = instruction_near(code, address, -back);
        if (instruction.is(wanted) || instruction.is_return() || instruction.is_direct_jump() ||
            instruction.is_indirect_jump()) {
            return instruction.is(wanted);
        }
    }
    return false;
}

class Arm64 : public Architecture {
public:
    Arm64() : Architecture(8, true) {}

    [[nodiscard]] std::optional<Register> register_of(std::uint64_t dwarf_number) const override {
        const auto* found = std::ranges::find(arm64_register_numbers, dwarf_number);
        return found != arm64_register_numbers.end()
                   ? std::optional(static_cast<Register>(found - arm64_register_numbers.begin()))
                   : std::nullopt;
    }

    [[nodiscard]] CallKind call_before(const CodeReader& code, ElfAddress address) const override {
        const Arm64Instruction before = instruction_near(code, address, -1);
        if (address.value % Arm64Instruction::size != 0 || !before.is_call()) {
            return CallKind::none;
        }
        return before.is_direct_call() ? CallKind::direct : CallKind::indirect;
    }

    [[nodiscard]] bool is_return(const CodeReader& code, ElfAddress address) const override {
        return instruction_near(code, address, 0).is_return();
    }

    /// Start-up code clears the frame pointer and makes a call. musl's clone() only ends its thread after
    /// that.
    [[nodiscard]] bool is_stack_start(const CodeReader& code, ElfAddress address) const override {
        constexpr std::uint32_t clear_frame_pointer = 0xd280001d;
        constexpr std::uint32_t choose_exit = 0xd2800ba8;
        constexpr std::uint32_t take_next_context = 0xaa1303e0;  // Where makecontext()'s function returns.
        return closely_follows(code, address, clear_frame_pointer, 16) ||
               (call_before(code, address) == CallKind::none &&
                instruction_near(code, address, instruction_near(code, address, 0).is_hint() ? 1 : 0)
                    .is(take_next_context)) ||
               (instruction_near(code, address, 0).is(choose_exit) &&
                instruction_near(code, address, 1).is(system_call));
    }

    [[nodiscard]] SignalContext signal_context(std::uint64_t counter_slot) const override {
        const std::uint64_t registers = counter_slot - std::uint64_t{8} * 32;
        return {registers, std::uint64_t{8} * 33, registers - registers_offset + mask_offset};
    }

    [[nodiscard]] std::optional<FrameRow> signal_return_row(const CodeReader& code,
                                                            ElfAddress address) const override {
        constexpr std::uint32_t choose_sigreturn = 0xd2801168;
        // A sample may also fall on the system call, or in it.
        const auto starts_at = [&](std::int64_t steps) {
            return instruction_near(code, address, steps).is(choose_sigreturn) &&
                   instruction_near(code, address, steps + 1).is(system_call);
        };
        if (!starts_at(0) && !starts_at(-1) && !starts_at(-2)) {
            return std::nullopt;
        }
        FrameRow row{.cfa = {RegisterRule::Kind::from_register, reg::stack_pointer, registers_offset},
                     .is_signal_frame = true};
        for (std::size_t name = 0; name < register_count; ++name) {
            row.registers.at(name) = {.kind = RegisterRule::Kind::saved_at_offset,
                                      .offset = std::int64_t{8} * arm64_register_numbers.at(name)};
        }
        return row;
    }

    [[nodiscard]] std::optional<FrameRow> follow_to_return(const CodeReader& code, ElfAddress address,
                                                           bool after_call,
                                                           std::size_t max_instructions) const override {
        return arm64::follow_to_return(code, address, after_call, max_instructions);
    }

    [[nodiscard]] std::optional<FrameRow> row_from_code(const CodeReader& code, ElfAddress address,
                                                        bool after_call) const override {
        constexpr std::size_t max_instructions = 8000;
        // The PLT's first entry hands the dynamic linker two words.
        constexpr std::uint32_t push_for_linker = 0xa9bf7bf0;
        const bool is_at_push = instruction_near(code, address, 0).is(push_for_linker);
        std::optional<FrameRow> row =
            follow_to_return(code, address + (is_at_push ? 4 : 0), after_call, max_instructions);
        if (row && closely_follows(code, address, push_for_linker, 4)) {
            row->cfa.offset += 16;
        }
        return row;
    }

private:
    static constexpr std::uint32_t system_call = 0xd4000001;
    // In the kernel's struct rt_sigframe.
    static constexpr std::int64_t mask_offset = 168;
    static constexpr std::int64_t registers_offset = 312;
};

}  // namespace

const Architecture& arm64_architecture() {
    static const Arm64 architecture;
    return architecture;
}

}  // namespace op
