#include "daemon/unwind/arm64_paths.h"

#include "libop/elf/arm64_instruction.h"

#include <tsl/robin_set.h>

#include <deque>
#include <map>

namespace op::arm64 {
namespace {

using Instruction = Arm64Instruction;

/// What a register held where the search began, plus an offset; or what was in memory there.
struct KnownValue {
    Register origin = 0;
    std::int64_t offset = 0;
    bool is_loaded = false;

    friend auto operator<=>(const KnownValue&, const KnownValue&) = default;
};
using Value = std::optional<KnownValue>;

Value plus(Value value, std::int64_t amount) {
    return value && !value->is_loaded ? Value({value->origin, value->offset + amount}) : std::nullopt;
}

/// One way through the code, and what it has done to x29, x30 and the stack pointer.
class CodePath {
public:
    CodePath(ElfAddress start, bool after_call) : next(start) {
        if (after_call) {
            note_call();
        }
    }

    /// So a path that runs past a call that never returns, into the next function, finds no return address.
    void note_call() { set(Instruction::lr, {}); }

    void apply(Instruction instruction) {
        const unsigned destination = instruction.destination();
        if (const std::optional<std::int64_t> addend = instruction.addend()) {
            set(destination, plus(get(instruction.base()), *addend));
        } else if (const std::optional<Instruction::Transfer> transfer = instruction.transfer()) {
            apply(instruction, *transfer);
        } else if (may_write_destination(instruction)) {
            set(destination, {});
        }
    }

    /// If it returns now.
    [[nodiscard]] std::optional<FrameRow> row() const {
        const Value stack = get(Instruction::sp);
        if (!stack || stack->is_loaded || stack->origin == reg::link ||
            (stack->origin == reg::stack_pointer && stack->offset < 0)) {
            return std::nullopt;
        }
        FrameRow row{.cfa = {RegisterRule::Kind::from_register, stack->origin, stack->offset},
                     .evidence = Evidence::return_path};
        const auto restore = [&](Value value, Register own, RegisterRule& rule) {
            const bool is_saved = value && value->is_loaded && value->origin == stack->origin;
            if (is_saved) {
                rule = {.kind = RegisterRule::Kind::saved_at_offset, .offset = value->offset - stack->offset};
            }
            return is_saved || value == KnownValue{own};
        };
        RegisterRule& return_address = row.registers[reg::program_counter];
        return_address = {RegisterRule::Kind::from_register, reg::link};
        return restore(get(Instruction::lr), reg::link, return_address) &&
                       restore(get(Instruction::fp), reg::frame_pointer, row.registers[reg::frame_pointer])
                   ? std::optional(row)
                   : std::nullopt;
    }

    ElfAddress next;

private:
    /// Among other forms 31 is the zero register, as in a comparison.
    static bool may_write_destination(Instruction instruction) {
        if (instruction.destination() == Instruction::sp) {
            return instruction.is(0x8b200000, 0xbfe00000) ||
                   instruction.is(0x92000000, 0xff800000);  // ADD, AND
        }
        const bool is_arithmetic =
            instruction.is(0x10000000, 0x1c000000) || instruction.is(0x0a000000, 0x0e000000);
        const bool is_load = instruction.is(0x08400000, 0x0e400000);
        return is_arithmetic || is_load;
    }

    [[nodiscard]] Value get(unsigned number) const {
        return number >= Instruction::fp ? values_.at(number - Instruction::fp) : std::nullopt;
    }

    void set(unsigned number, Value value) {
        if (number >= Instruction::fp) {
            values_.at(number - Instruction::fp) = value;
        }
    }

    void apply(Instruction instruction, const Instruction::Transfer& transfer) {
        constexpr std::size_t max_stored = 16;
        const Value base = get(instruction.base());
        const auto move = [&](unsigned number, Value address) {
            if (!transfer.is_of_words || (number != Instruction::fp && number != Instruction::lr)) {
                return;
            }
            if (transfer.is_load) {
                set(number, address ? load(*address) : std::nullopt);
            } else if (address && stored_.size() < max_stored) {
                stored_[*address] = get(number);
            }
        };
        move(instruction.destination(), plus(base, transfer.offset));
        move(transfer.second.value_or(0), plus(base, transfer.offset + 8));
        if (transfer.base_change != 0) {
            set(instruction.base(), plus(base, transfer.base_change));
        }
    }

    [[nodiscard]] Value load(KnownValue address) const {
        const auto found = stored_.find(address);
        return found != stored_.end() ? found->second : KnownValue{address.origin, address.offset, true};
    }

    std::array<Value, 3> values_{KnownValue{reg::frame_pointer}, KnownValue{reg::link},
                                 KnownValue{reg::stack_pointer}};
    std::map<KnownValue, Value> stored_;
};

/// x16 and x17 are the linker's, and a jump through one leaves the function, as in a PLT stub.
bool leaves_function(Instruction instruction) {
    return instruction.is_return() || instruction.is(0xd61f0200, 0xffffffdf);
}

}  // namespace

std::optional<FrameRow> follow_to_return(const CodeReader& code, ElfAddress address, bool after_call,
                                         std::size_t max_instructions) {
    tsl::robin_set<std::uint64_t> seen;
    std::optional<FrameRow> at_jump;
    std::deque<CodePath> paths{CodePath(address, after_call)};
    while (!paths.empty() && seen.size() < max_instructions) {
        CodePath& path = paths.front();
        const Instruction instruction(seen.insert(path.next.value).second ? code.bytes_at(path.next, 4) : "");
        const std::optional<std::uint64_t> target = instruction.target(path.next.value);
        path.next = path.next + Instruction::size;
        if (leaves_function(instruction) && path.row()) {
            return path.row();
        }
        if (instruction.is_trap() || instruction.is_return() || instruction.is_indirect_jump()) {
            at_jump = !at_jump && instruction.is_indirect_jump() ? path.row() : at_jump;
            paths.pop_front();
        } else if (instruction.is_call()) {
            path.note_call();
            paths.push_back(std::move(path));  // Last, as a call may not return.
            paths.pop_front();
        } else if (!target) {
            path.apply(instruction);
        } else if (instruction.is_direct_jump()) {
            path.next = {*target};
        } else {
            paths.insert(paths.begin() + 1, CodePath(path))->next = {*target};
        }
    }
    if (at_jump) {
        at_jump->evidence = Evidence::indirect_jump;
    }
    return at_jump;
}

}  // namespace op::arm64
