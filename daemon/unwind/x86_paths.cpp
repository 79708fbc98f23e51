#include "daemon/unwind/x86_paths.h"

#include "daemon/unwind/x86_instructions.h"

#include <dwarf.h>
#include <tsl/robin_set.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

namespace op::x86 {
namespace {

/// A distance from some origin: see Origins.
struct Value {
    std::size_t origin = 0;
    std::int64_t offset = 0;

    friend auto operator<=>(const Value&, const Value&) = default;
};

/// Numbers the values that are not known until a sample is unwound. The first few are what each register held
/// where the search began.
class Origins {
public:
    /// What was in memory there.
    Value contents_of(Value address) {
        const auto [known, is_new] = by_address_.try_emplace(address, addresses_.size());
        if (is_new) {
            addresses_.emplace_back(address);
        }
        return {known->second};
    }

    /// One that cannot be found, such as the stack pointer after it has been aligned.
    Value unknown() {
        addresses_.emplace_back();
        return {addresses_.size() - 1};
    }

    [[nodiscard]] std::optional<Value> address_of(std::size_t origin) const { return addresses_[origin]; }

private:
    std::vector<std::optional<Value>> addresses_{register_count};
    std::map<Value, std::size_t> by_address_;
};

/// The DWARF expression for what is at `address`, plus `offset`.
std::string load_expression(Value address, std::int64_t offset, unsigned word) {
    const auto add = [](std::int64_t amount) {
        std::string code{static_cast<char>(DW_OP_const8s)};
        code.append(reinterpret_cast<const char*>(&amount), sizeof amount);
        return code + static_cast<char>(DW_OP_plus);
    };
    unsigned number = 0;
    while (number < register_count && x86_architecture(word).register_of(number) != address.origin) {
        ++number;
    }
    return std::string{static_cast<char>(DW_OP_breg0 + number), '\0'} + add(address.offset) +
           static_cast<char>(DW_OP_deref) + add(offset);
}

/// One way through the code, and what it has done so far.
class CodePath {
public:
    CodePath(ElfAddress start, unsigned word, bool after_call, Origins& origins)
        : next(start), word_(word), origins_(&origins) {
        for (std::size_t name = 0; name < register_count; ++name) {
            values_.at(name) = {name};
        }
        if (after_call) {
            stacks_at_calls_.insert(stack());
        }
    }

    /// The callee is taken to leave alone whatever the caller goes on to need.
    void note_call(const cs_x86_op& target) {
        stacks_at_calls_.insert(stack());
        const bool reads_its_address =
            target.type == X86_OP_IMM && static_cast<std::uint64_t>(target.imm) == next.value;
        drop_words(reads_its_address ? -1 : 0);
    }

    void drop_words(std::int64_t count) { values_[reg::stack_pointer].offset += count * word_; }

    void apply(const cs_insn& instruction, const InstructionReader& reader) {
        const std::span operands(instruction.detail->x86.operands, instruction.detail->x86.op_count);
        pushed_memory = instruction.id == X86_INS_PUSH && operands[0].type == X86_OP_MEM;
        if (!apply_known(instruction.id, operands)) {
            reader.for_each_written([this](Register name) { values_.at(name) = origins_->unknown(); });
        }
    }

    /// If it returns now.
    [[nodiscard]] std::optional<FrameRow> row() const {
        const auto [origin, offset] = stack();
        if (stored_.contains(stack()) || (origin == reg::stack_pointer && offset < 0)) {
            return std::nullopt;
        }
        const auto word = static_cast<unsigned>(word_);
        FrameRow row = entry_row(word);
        if (origin < register_count) {
            row.cfa.base = static_cast<Register>(origin);
            row.cfa.offset += offset;
        } else if (const auto saved = origins_->address_of(origin); saved && saved->origin < register_count) {
            row.cfa = {.kind = RegisterRule::Kind::is_expression,
                       .expression = load_expression(*saved, offset + word_, word)};
        } else {
            return std::nullopt;
        }
        // So it seems, too, when a call never returns and the path has run on into the next function.
        row.evidence =
            stacks_at_calls_.contains(stack()) ? Evidence::return_after_call : Evidence::return_path;
        for (const Register name : reg::preserved) {
            if (const auto slot = origins_->address_of(values_.at(name).origin);
                slot && slot->origin == origin && slot->offset < offset) {
                row.registers.at(name) = {.kind = RegisterRule::Kind::saved_at_offset,
                                          .offset = slot->offset - offset - word_};
            }
        }
        return row;
    }

    /// No real function has so many pushes, or calls at so many depths. Each branch would copy them all.
    [[nodiscard]] bool is_too_large() const { return stored_.size() + stacks_at_calls_.size() > 128; }

    ElfAddress next;
    bool pushed_memory = false;  ///< By the last instruction.

private:
    [[nodiscard]] Value stack() const { return values_[reg::stack_pointer]; }

    [[nodiscard]] std::optional<Register> whole_register(const cs_x86_op& operand) const {
        return operand.type == X86_OP_REG && operand.size == word_ ? sampled_register(operand.reg)
                                                                   : std::nullopt;
    }

    [[nodiscard]] std::optional<Value> address_of(const cs_x86_op& operand) const {
        const std::optional<Register> base =
            operand.type == X86_OP_MEM && operand.mem.index == X86_REG_INVALID
                ? sampled_register(operand.mem.base)
                : std::nullopt;
        if (!base) {
            return std::nullopt;
        }
        return Value{values_.at(*base).origin,
                     values_.at(*base).offset + static_cast<std::int32_t>(operand.mem.disp)};
    }

    Value load(Value address) {
        const auto found = stored_.find(address);
        return found != stored_.end() ? found->second : origins_->contents_of(address);
    }

    Value value_of(const cs_x86_op& operand) {
        if (const std::optional<Register> name = whole_register(operand)) {
            return values_.at(*name);
        }
        const std::optional<Value> address = address_of(operand);
        return address ? load(*address) : origins_->unknown();
    }

    void pop(std::optional<Register> name) {
        const Value top = load(stack());
        drop_words(1);
        if (name) {
            values_.at(*name) = top;
        }
    }

    /// Only the stack is followed, and not all of it, since each branch copies what has been stored.
    void store(std::optional<Value> address, Value value) {
        constexpr std::size_t max_stored = 64;
        if (address && (address->origin == stack().origin || address->origin == reg::frame_pointer) &&
            (stored_.size() < max_stored || stored_.contains(*address) || *address == stack())) {
            stored_[*address] = value;
        }
    }

    bool apply_known(unsigned id, std::span<const cs_x86_op> operands) {
        const std::optional<Register> name = operands.empty() ? std::nullopt : whole_register(operands[0]);
        if (id == X86_INS_PUSH) {
            const Value value = value_of(operands[0]);
            drop_words(-1);
            store(stack(), value);
        } else if (id == X86_INS_POP) {
            pop(name);
        } else if (id == X86_INS_LEAVE) {
            values_[reg::stack_pointer] = values_[reg::frame_pointer];
            pop(reg::frame_pointer);
        } else if (id == X86_INS_MOV && operands[0].type == X86_OP_MEM) {
            store(address_of(operands[0]), value_of(operands[1]));
        } else if (id == X86_INS_MOV && name) {
            values_.at(*name) = value_of(operands[1]);
        } else if (const auto address = id == X86_INS_LEA ? address_of(operands[1]) : std::nullopt;
                   address && name) {
            values_.at(*name) = *address;
        } else if ((id == X86_INS_ADD || id == X86_INS_SUB) && name && operands[1].type == X86_OP_IMM) {
            const std::int64_t amount = static_cast<std::int32_t>(operands[1].imm);
            values_.at(*name).offset += id == X86_INS_ADD ? amount : -amount;
        } else {
            return false;
        }
        return true;
    }

    std::int64_t word_;
    Origins* origins_;
    std::array<Value, register_count> values_;
    std::set<Value> stacks_at_calls_;
    std::map<Value, Value> stored_;
};

/// A jump through one slot of the GOT, as in a PLT stub, leaves the function as a return does.
bool jumps_through_slot(const cs_insn& instruction) {
    const cs_x86_op& target = instruction.detail->x86.operands[0];
    return instruction.id == X86_INS_JMP && target.type == X86_OP_MEM &&
           target.mem.index == X86_REG_INVALID &&
           (target.mem.base == X86_REG_RIP || target.mem.base == X86_REG_EBX ||
            target.mem.base == X86_REG_INVALID);
}

bool stops(const cs_insn& instruction) {
    return instruction.id == X86_INS_HLT || instruction.id == X86_INS_UD2 || instruction.id == X86_INS_INT3;
}

/// The first instruction from `address` on that ends a straight run; null if that is not before `end`.
const cs_insn* end_of_run(InstructionReader& reader, ElfAddress& address, ElfAddress end) {
    while (address < end) {
        const auto [size, detail] = reader.at(address);
        if (size == 0 || (detail != nullptr &&
                          (stops(*detail) || detail->id == X86_INS_RET || detail->id == X86_INS_JMP))) {
            return detail;
        }
        address = address + size;
    }
    return nullptr;
}

/// Of size 0 if the path goes no further.
InstructionReader::Instruction next_instruction(const CodePath& path, InstructionReader& reader,
                                                tsl::robin_set<std::uint64_t>& seen) {
    return !path.is_too_large() && seen.insert(path.next.value).second ? reader.at(path.next)
                                                                       : InstructionReader::Instruction{};
}

std::optional<FrameRow> row_on_leaving(CodePath& path) {
    // The PLT's first entry hands the dynamic linker two words.
    path.drop_words(path.pushed_memory ? 2 : 0);
    return path.row();
}

}  // namespace

std::optional<FrameRow> follow_to_return(const CodeReader& code, ElfAddress address, bool after_call,
                                         std::size_t max_instructions) {
    InstructionReader reader(code);
    Origins origins;
    tsl::robin_set<std::uint64_t> seen;
    std::optional<FrameRow> at_jump;
    std::deque<CodePath> paths{CodePath(address, code.address_size, after_call, origins)};
    while (!paths.empty() && seen.size() < max_instructions) {
        CodePath& path = paths.front();
        const auto [size, instruction] = next_instruction(path, reader, seen);
        path.next = path.next + size;
        if (size == 0 || (instruction != nullptr && stops(*instruction))) {
            paths.pop_front();
            continue;
        }
        if (instruction == nullptr) {
            continue;
        }
        const cs_x86_op& operand = instruction->detail->x86.operands[0];
        const ElfAddress target{static_cast<std::uint64_t>(operand.imm)};
        if (instruction->id == X86_INS_RET || jumps_through_slot(*instruction)) {
            if (std::optional<FrameRow> row = row_on_leaving(path)) {
                return row;
            }
            paths.pop_front();
        } else if (instruction->id == X86_INS_CALL) {
            path.note_call(operand);
            paths.push_back(std::move(path));  // Last, as a call may not return.
            paths.pop_front();
        } else if (!reader.is_in(X86_GRP_JUMP)) {
            path.apply(*instruction, reader);
        } else if (operand.type != X86_OP_IMM) {
            at_jump = at_jump ? at_jump : path.row();
            paths.pop_front();
        } else if (instruction->id == X86_INS_JMP) {
            path.next = target;
        } else {
            paths.insert(paths.begin() + 1, CodePath(path))->next = target;
        }
    }
    if (at_jump) {
        at_jump->evidence = Evidence::indirect_jump;
    }
    return at_jump;
}

bool runs_straight(const CodeReader& code, ElfAddress start, ElfAddress end) {
    InstructionReader reader(code);
    end_of_run(reader, start, end);
    return start >= end;
}

bool runs_to_halt(const CodeReader& code, ElfAddress start) {
    constexpr std::uint64_t longest = 256;
    InstructionReader reader(code);
    const cs_insn* last = end_of_run(reader, start, start + longest);
    return last != nullptr && last->id == X86_INS_HLT;
}

}  // namespace op::x86
