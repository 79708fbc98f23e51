#include "daemon/unwind/dwarf_expression.h"

#include "libop/elf/byte_cursor.h"

#include <dwarf.h>

namespace op {
namespace {

std::optional<std::uint64_t> combine(unsigned operation, std::uint64_t left, std::uint64_t right) {
    const auto signed_left = static_cast<std::int64_t>(left);
    const auto signed_right = static_cast<std::int64_t>(right);
    switch (operation) {
        case DW_OP_plus:
            return left + right;
        case DW_OP_minus:
            return left - right;
        case DW_OP_mul:
            return left * right;
        case DW_OP_and:
            return left & right;
        case DW_OP_or:
            return left | right;
        case DW_OP_xor:
            return left ^ right;
        case DW_OP_shl:
            return right < 64 ? left << right : 0;
        case DW_OP_shr:
            return right < 64 ? left >> right : 0;
        case DW_OP_eq:
            return left == right;
        case DW_OP_ne:
            return left != right;
        case DW_OP_lt:
            return signed_left < signed_right;
        case DW_OP_le:
            return signed_left <= signed_right;
        case DW_OP_gt:
            return signed_left > signed_right;
        case DW_OP_ge:
            return signed_left >= signed_right;
        default:
            return std::nullopt;
    }
}

std::optional<std::uint64_t> read_constant(unsigned operation, ByteCursor& cursor) {
    if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) {
        return operation - DW_OP_lit0;
    }
    if (operation >= DW_OP_const1u && operation <= DW_OP_const8s) {
        const unsigned size = 1U << ((operation - DW_OP_const1u) / 2);
        return (operation - DW_OP_const1u) % 2 == 0 ? cursor.number(size) : cursor.signed_number(size);
    }
    if (operation == DW_OP_constu || operation == DW_OP_consts) {
        return operation == DW_OP_constu ? cursor.uleb128() : cursor.sleb128();
    }
    return std::nullopt;
}

/// It has no branches, so every expression ends.
class Evaluator {
public:
    Evaluator(std::string_view expression, const Architecture& architecture, const UserRegisters& registers,
              const StackMemory& memory)
        : cursor_(expression), architecture_(&architecture), registers_(&registers), memory_(&memory) {}

    ExpressionResult run(std::optional<std::uint64_t> first) {
        if (first) {
            push(first);
        }
        while (!cursor_.empty()) {
            execute(cursor_.byte());
        }
        const std::uint64_t value = memory_->wrapped(pop());
        return {cursor_.failed() ? std::nullopt : std::optional(value), unreadable_};
    }

private:
    void push(std::optional<std::uint64_t> value) {
        if (value && size_ < stack_.size()) {
            stack_.at(size_++) = *value;
        } else {
            cursor_.fail();
        }
    }

    std::uint64_t pop() {
        if (size_ == 0) {
            cursor_.fail();
            return 0;
        }
        return stack_.at(--size_);
    }

    void push_register(std::uint64_t number) {
        const auto name = architecture_->register_of(number);
        const std::uint64_t offset = cursor_.sleb128();
        push(name ? std::optional(registers_->at(*name) + offset) : std::nullopt);
    }

    void push_copy(std::size_t depth) {
        push(depth < size_ ? std::optional(stack_.at(size_ - 1 - depth)) : std::nullopt);
    }

    void execute(unsigned operation) {
        if (const std::optional<std::uint64_t> constant = read_constant(operation, cursor_)) {
            push(constant);
        } else if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31) {
            push_register(operation - DW_OP_breg0);
        } else if (operation == DW_OP_bregx) {
            push_register(cursor_.uleb128());
        } else if (operation == DW_OP_deref) {
            const std::uint64_t address = memory_->wrapped(pop());
            unreadable_ = memory_->holds(address) ? std::nullopt : std::optional(address);
            push(memory_->read(address));
        } else if (operation == DW_OP_plus_uconst) {
            const std::uint64_t value = pop();
            push(value + cursor_.uleb128());
        } else if (operation == DW_OP_dup || operation == DW_OP_over) {
            push_copy(operation == DW_OP_dup ? 0 : 1);
        } else if (operation == DW_OP_drop) {
            pop();
        } else if (operation != DW_OP_nop) {
            const std::uint64_t right = pop();
            const std::uint64_t left = pop();
            push(combine(operation, left, right));
        }
    }

    ByteCursor cursor_;
    const Architecture* architecture_;
    const UserRegisters* registers_;
    const StackMemory* memory_;
    std::array<std::uint64_t, 16> stack_{};
    std::size_t size_ = 0;
    std::optional<std::uint64_t> unreadable_;
};

}  // namespace

ExpressionResult evaluate_expression(std::string_view expression, const Architecture& architecture,
                                     const UserRegisters& registers, const StackMemory& memory,
                                     std::optional<std::uint64_t> first) {
    return Evaluator(expression, architecture, registers, memory).run(first);
}

}  // namespace op
