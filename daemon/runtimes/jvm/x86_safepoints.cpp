#include "daemon/runtimes/jvm/x86_safepoints.h"

#include "daemon/unwind/x86_instructions.h"

#include <set>

namespace op {

// It goes round each loop once, and passes over other branches. If that leads back to the address, the last
// safepoint is the one on the way there. Otherwise it is the one before in the code.
NearSafepoints find_near_safepoints(const CodeBlob& blob, std::uint64_t address) {
    constexpr int max_instructions = 512;
    constexpr std::size_t max_safepoints = 3;
    const x86::CodeReader code{.bytes_at = [&](ElfAddress at, std::size_t size) {
        return std::string(blob.code_at(at.value).substr(0, size));
    }};
    x86::InstructionReader reader(code);
    std::vector<std::uint32_t> met;
    std::set<std::uint64_t> loops;
    std::uint64_t at = address;
    for (int count = 0; count < max_instructions && met.size() < max_safepoints; ++count) {
        if (at == address && !met.empty()) {
            return {met.back(), met.front()};
        }
        if (const std::uint32_t scope = blob.scope_at(at); scope != 0) {
            met.push_back(scope);
        }
        const auto [size, detail] = reader.at({at});
        const std::uint64_t start = std::exchange(at, at + size);
        if (size == 0 || (detail != nullptr && (detail->id == X86_INS_RET || detail->id == X86_INS_HLT))) {
            break;
        }
        if (detail == nullptr || !reader.is_in(X86_GRP_JUMP)) {
            continue;
        }
        const cs_x86_op& operand = detail->detail->x86.operands[0];
        if (operand.type != X86_OP_IMM) {
            break;
        }
        const auto target = static_cast<std::uint64_t>(operand.imm);
        at = detail->id == X86_INS_JMP || (target < start && loops.insert(start).second) ? target : at;
    }
    return {blob.scope_before(address), met.empty() ? 0 : met.front()};
}

}  // namespace op
