#include "libop/elf/arm64_instruction.h"
#include "libop/elf/machine.h"

#include <elf.h>

namespace op::arm64 {
namespace {

constexpr std::size_t step = Arm64Instruction::size;

Arm64Instruction instruction_at(std::string_view code, std::size_t offset) {
    return Arm64Instruction(code.substr(std::min(offset, code.size())));
}

SlotKind slot_kind(const ElfFile& /*image*/, std::uint32_t relocation_type) {
    if (relocation_type == R_AARCH64_JUMP_SLOT || relocation_type == R_AARCH64_GLOB_DAT) {
        return SlotKind::symbol;
    }
    return relocation_type == R_AARCH64_IRELATIVE ? SlotKind::resolver : SlotKind::other;
}

/// A stub loads x17 from its slot, in two instructions. A landing pad may come before those.
std::vector<StubCode> decode_plt(const ElfFile& image, const ElfSection& section) {
    constexpr std::uint64_t longest_stub = 24;
    constexpr std::uint32_t landing_pad = 0xd503245f;
    const std::string_view code = image.contents(&section);
    std::vector<StubCode> stubs;
    for (std::size_t at = 0; at < code.size(); at += step) {
        const std::optional<std::uint64_t> page = instruction_at(code, at).page(section.start.value + at);
        if (const Arm64Instruction load = instruction_at(code, at + step);
            page && load.is(0xf9400211, 0xffc003ff)) {  // ldr x17, [x16, #offset]
            const std::size_t start =
                at != 0 && instruction_at(code, at - step).is(landing_pad) ? at - step : at;
            stubs.push_back({{section.start + start, std::min(longest_stub, code.size() - start)},
                             ElfAddress{*page + std::uint64_t{8} * load.field(10, 12)}});
        }
    }
    return stubs;
}

std::optional<ElfAddress> tail_jump_target(const ElfFile& image, ElfAddress start) {
    const std::string code = image.bytes_at(start, 2 * step);
    const std::size_t at = instruction_at(code, 0).is_hint() ? step : 0;
    const Arm64Instruction jump = instruction_at(code, at);
    return jump.is_direct_jump() ? std::optional(ElfAddress{jump.target(start.value + at).value_or(0)})
                                 : std::nullopt;
}

bool jumps_into(const ElfFile& image, const ElfRange& function, const ElfRange& target) {
    const std::string code = image.bytes_at(function.start, function.size);
    for (std::size_t at = 0; at < code.size(); at += step) {
        const Arm64Instruction jump = instruction_at(code, at);
        if (const auto to = jump.target(function.start.value + at);
            to && !jump.is_call() && covers(target, ElfAddress{*to})) {
            return true;
        }
    }
    return false;
}

}  // namespace
}  // namespace op::arm64

const op::MachineCode op::arm64_code{arm64::slot_kind, arm64::decode_plt, arm64::tail_jump_target,
                                     arm64::jumps_into};
