// Few safepoints lie in hot code. But each check that C2 has compiled leads to a trap, far away, which is
// one. So the checks are described points too.
#include "daemon/runtimes/jvm/safepoints.h"

#include "daemon/unwind/x86_instructions.h"
#include "libop/elf/arm64_instruction.h"

#include <set>

namespace op {

namespace {

class PointFinder {
public:
    explicit PointFinder(const CodeBlob& blob)
        : blob_(&blob), code_{.bytes_at = [&blob](ElfAddress at, std::size_t size) {
              return std::string(blob.code_at(at.value).substr(0, size));
          }} {}

    /// It goes round each loop once, and passes over other branches. If that leads back to the address, the
    /// last point is the one on the way there. Otherwise it is the one before in the code.
    NearSafepoints around(std::uint64_t address) {
        constexpr std::size_t max_points = 3;
        std::vector<std::uint32_t> met;
        std::set<std::uint64_t> loops;
        std::uint64_t at = address;
        for (int count = 0; count < max_instructions && met.size() < max_points && at != 0; ++count) {
            if (at == address && !met.empty()) {
                return {met.back(), met.front()};
            }
            const Step step = read(at);
            if (const std::uint32_t scope = scope_of(at, step); scope != 0) {
                met.push_back(scope);
            }
            at = step.target != 0 && step.target < at && loops.insert(at).second ? step.target : step.next;
        }
        return {last_before(address), met.empty() ? 0 : met.front()};
    }

private:
    static constexpr int max_instructions = 512;

    struct Step {
        std::uint64_t end = 0;     ///< 0 if it cannot be decoded.
        std::uint64_t next = 0;    ///< 0 if that is unknown.
        std::uint64_t target = 0;  ///< Of a conditional jump.
    };

    Step read(std::uint64_t at) { return own_machine == EM_AARCH64 ? read_arm64(at) : read_x86(at); }

    [[nodiscard]] Step read_arm64(std::uint64_t at) const {
        const Arm64Instruction instruction(blob_->code_at(at));
        const std::uint64_t end = blob_->code_at(at).empty() ? 0 : at + Arm64Instruction::size;
        const std::uint64_t target = instruction.is_call() ? 0 : instruction.target(at).value_or(0);
        if (instruction.is_direct_jump() || instruction.is_indirect_jump() || instruction.is_return() ||
            instruction.is_trap()) {
            return {end, target};
        }
        return {end, end, target};
    }

    Step read_x86(std::uint64_t at) {
        const auto [size, detail] = reader_.at({at});
        const std::uint64_t end = size != 0 ? at + size : 0;
        if (detail == nullptr || !reader_.is_in(X86_GRP_JUMP)) {
            const bool stops = detail != nullptr && (detail->id == X86_INS_RET || detail->id == X86_INS_HLT);
            return {end, stops ? 0 : end};
        }
        const cs_x86_op& operand = detail->detail->x86.operands[0];
        const std::uint64_t target = operand.type == X86_OP_IMM ? static_cast<std::uint64_t>(operand.imm) : 0;
        return detail->id == X86_INS_JMP ? Step{end, target} : Step{end, end, target};
    }

    /// A trap starts by putting its reason, a small negative number, in esi or w1.
    [[nodiscard]] std::uint32_t scope_of_trap(std::uint64_t at) const {
        const std::string_view code = blob_->code_at(at);
        const bool is_trap = own_machine == EM_AARCH64 ? Arm64Instruction(code).is(0x12800001, 0xffe0001f)
                                                       : code.size() > 5 && code.front() == '\xbe' &&
                                                             code.substr(3, 2) == "\xff\xff";
        return at != 0 && is_trap ? blob_->scope_after(at) : 0;
    }

    [[nodiscard]] std::uint32_t scope_of(std::uint64_t at, const Step& step) const {
        const std::uint32_t own = blob_->scope_at(at);
        return own != 0 ? own : scope_of_trap(step.target != 0 ? step.target : blob_->null_handler_of(at));
    }

    std::uint32_t last_before(std::uint64_t address) {
        std::uint32_t last = 0;
        std::uint64_t at = blob_->point_before(address);
        for (int count = 0; count < max_instructions && at != 0 && at < address; ++count) {
            const Step step = read(at);
            const std::uint32_t scope = scope_of(at, step);
            last = scope != 0 ? scope : last;
            at = step.end;
        }
        return at == address ? last : 0;
    }

    const CodeBlob* blob_;
    CodeReader code_;
    x86::InstructionReader reader_{code_};
};

}  // namespace

NearSafepoints find_near_safepoints(const CodeBlob& blob, std::uint64_t address) {
    return PointFinder(blob).around(address);
}

}  // namespace op
