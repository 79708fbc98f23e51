#include "daemon/unwind/architecture.h"

#include "daemon/unwind/frame_row.h"

namespace op {

const Architecture& Architecture::of(UserAbi abi) {
    static const Architecture unknown(4, true);
    if (abi == UserAbi::x86_64 || abi == UserAbi::x86_32) {
        return x86_architecture(abi == UserAbi::x86_64 ? 8 : 4);
    }
    return abi == UserAbi::arm64 ? arm64_architecture() : unknown;
}

std::optional<Register> Architecture::register_of(std::uint64_t /*dwarf_number*/) const {
    return std::nullopt;
}

bool Architecture::may_be_in_system_call(const StackCopy& /*stack*/) const {
    return false;
}

bool Architecture::follows_system_call(const CodeReader& /*code*/, ElfAddress /*address*/) const {
    return false;
}

CallKind Architecture::call_before(const CodeReader& /*code*/, ElfAddress /*address*/) const {
    return CallKind::none;
}

bool Architecture::is_return(const CodeReader& /*code*/, ElfAddress /*address*/) const {
    return false;
}

bool Architecture::is_stack_start(const CodeReader& /*code*/, ElfAddress /*address*/) const {
    return false;
}

SignalContext Architecture::signal_context(std::uint64_t /*counter_slot*/) const {
    return {};
}

std::optional<FrameRow> Architecture::signal_return_row(const CodeReader& /*code*/,
                                                        ElfAddress /*address*/) const {
    return std::nullopt;
}

std::optional<FrameRow> Architecture::follow_to_return(const CodeReader& /*code*/, ElfAddress /*address*/,
                                                       bool /*after_call*/,
                                                       std::size_t /*max_instructions*/) const {
    return std::nullopt;
}

std::optional<FrameRow> Architecture::row_from_code(const CodeReader& /*code*/, ElfAddress /*address*/,
                                                    bool /*after_call*/) const {
    return std::nullopt;
}

}  // namespace op
