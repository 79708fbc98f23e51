#include "libop/elf/machine.h"

#include <elf.h>

namespace op {
namespace {

const MachineCode* machine_code_of(const ElfFile& image) {
    if (image.machine() == EM_X86_64 || image.machine() == EM_386) {
        return &x86_code;
    }
    return image.machine() == EM_AARCH64 ? &arm64_code : nullptr;
}

}  // namespace

SlotKind slot_kind(const ElfFile& image, std::uint32_t relocation_type) {
    const MachineCode* code = machine_code_of(image);
    return code != nullptr ? code->slot_kind(image, relocation_type) : SlotKind::other;
}

std::vector<StubCode> decode_plt(const ElfFile& image, const ElfSection& section) {
    const MachineCode* code = machine_code_of(image);
    return code != nullptr ? code->decode_plt(image, section) : std::vector<StubCode>{};
}

std::optional<ElfAddress> tail_jump_target(const ElfFile& image, ElfAddress start) {
    const MachineCode* code = machine_code_of(image);
    return code != nullptr ? code->tail_jump_target(image, start) : std::nullopt;
}

bool jumps_into(const ElfFile& image, const ElfRange& function, const ElfRange& target) {
    const MachineCode* code = machine_code_of(image);
    return code != nullptr && code->jumps_into(image, function, target);
}

}  // namespace op
