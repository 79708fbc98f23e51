#include "daemon/unwind/frame_row.h"

#include <dwarf.h>

namespace op {
namespace {

using Kind = RegisterRule::Kind;

constexpr std::size_t max_remembered_rows = 32;
/// One byte asks for a copy of the whole row, so the length of a program does not bound its cost.
constexpr std::size_t max_row_copies = 4096;
constexpr std::size_t longest_expression = 256;
constexpr std::size_t longest_program = std::size_t{1} << 20U;

/// Runs call frame instructions until they pass one address.
class RowBuilder {
public:
    RowBuilder(const FrameEntry& entry, ElfAddress address, const Architecture& architecture)
        : common_(entry.common), architecture_(&architecture), distance_left_(address - entry.range.start) {
        row_.is_signal_frame = common_->is_signal_frame;
    }

    bool run(std::string_view instructions) {
        cursor_ = ByteCursor(instructions.substr(0, longest_program));
        while (!cursor_.empty() && !arrived_) {
            execute(cursor_.byte());
        }
        return !cursor_.failed() && (arrived_ || instructions.size() <= longest_program);
    }

    void mark_initial() { initial_ = row_; }
    [[nodiscard]] FrameRow& row() { return row_; }

private:
    void advance(std::uint64_t steps) {
        std::uint64_t bytes = 0;
        arrived_ = __builtin_mul_overflow(steps, common_->code_alignment, &bytes) || bytes > distance_left_;
        distance_left_ -= bytes;
    }

    [[nodiscard]] std::int64_t scaled(std::uint64_t factor) const {
        return static_cast<std::int64_t>(factor * static_cast<std::uint64_t>(common_->data_alignment));
    }

    [[nodiscard]] std::optional<Register> register_in(std::uint64_t column) const {
        return column == common_->return_address_column ? reg::program_counter
                                                        : architecture_->register_of(column);
    }

    void set(std::uint64_t column, RegisterRule rule) {
        if (const auto name = register_in(column)) {
            row_.registers.at(*name) = std::move(rule);
        }
    }

    void restore(std::uint64_t column) {
        if (const auto name = register_in(column)) {
            row_.registers.at(*name) = initial_.registers.at(*name);
        }
    }

    RegisterRule read_register() {
        const auto name = architecture_->register_of(cursor_.uleb128());
        return {.kind = name ? Kind::from_register : Kind::undefined, .base = name.value_or(0)};
    }

    RegisterRule read_expression(Kind kind) {
        const std::string_view bytes = cursor_.take(cursor_.uleb128());
        if (bytes.size() > longest_expression) {
            return {.kind = Kind::undefined};
        }
        return {.kind = kind, .expression = std::string(bytes)};
    }

    /// The operands of an instruction that sets one register's rule, after the register.
    std::optional<RegisterRule> read_rule(unsigned operation) {
        switch (operation) {
            case DW_CFA_undefined:
                return RegisterRule{.kind = Kind::undefined};
            case DW_CFA_same_value:
                return RegisterRule{};
            case DW_CFA_offset_extended:
                return RegisterRule{.kind = Kind::saved_at_offset, .offset = scaled(cursor_.uleb128())};
            case DW_CFA_offset_extended_sf:
                return RegisterRule{.kind = Kind::saved_at_offset, .offset = scaled(cursor_.sleb128())};
            case DW_CFA_GNU_negative_offset_extended:
                return RegisterRule{.kind = Kind::saved_at_offset, .offset = scaled(0 - cursor_.uleb128())};
            case DW_CFA_val_offset:
                return RegisterRule{.kind = Kind::is_offset, .offset = scaled(cursor_.uleb128())};
            case DW_CFA_val_offset_sf:
                return RegisterRule{.kind = Kind::is_offset, .offset = scaled(cursor_.sleb128())};
            case DW_CFA_register:
                return read_register();
            case DW_CFA_expression:
                return read_expression(Kind::saved_at_expression);
            case DW_CFA_val_expression:
                return read_expression(Kind::is_expression);
            default:
                return std::nullopt;
        }
    }

    void set_cfa_register() {
        const std::int64_t offset = row_.cfa.offset;
        row_.cfa = read_register();
        row_.cfa.offset = offset;
    }

    bool define_cfa(unsigned operation) {
        if (operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_sf ||
            operation == DW_CFA_def_cfa_register) {
            set_cfa_register();
        }
        if (operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_offset) {
            row_.cfa.offset = static_cast<std::int64_t>(cursor_.uleb128());
        } else if (operation == DW_CFA_def_cfa_sf || operation == DW_CFA_def_cfa_offset_sf) {
            row_.cfa.offset = scaled(cursor_.sleb128());
        } else if (operation == DW_CFA_def_cfa_expression) {
            // Hand-written code goes back to a register afterwards, and expects the offset to have lasted.
            const std::int64_t offset = row_.cfa.offset;
            row_.cfa = read_expression(Kind::is_expression);
            row_.cfa.offset = offset;
        } else {
            return operation == DW_CFA_def_cfa_register;
        }
        return true;
    }

    /// On arm64 two say whether the return address is signed. Every one is stripped, signed or not.
    [[nodiscard]] bool is_ignored(unsigned operation) const {
        return operation == DW_CFA_nop ||
               (architecture_->has_link_register &&
                (operation == DW_CFA_GNU_window_save || operation == DW_CFA_GNU_window_save - 1));
    }

    void execute(unsigned operation) {
        constexpr unsigned operand_mask = 0x3f;
        const unsigned packed = operation & ~operand_mask;
        if (packed == DW_CFA_advance_loc) {
            advance(operation & operand_mask);
        } else if (packed == DW_CFA_offset) {
            set(operation & operand_mask,
                {.kind = Kind::saved_at_offset, .offset = scaled(cursor_.uleb128())});
        } else if (packed == DW_CFA_restore) {
            restore(operation & operand_mask);
        } else if (operation >= DW_CFA_advance_loc1 && operation <= DW_CFA_advance_loc4) {
            advance(cursor_.number(1U << (operation - DW_CFA_advance_loc1)));
        } else if (operation == DW_CFA_restore_extended) {
            restore(cursor_.uleb128());
        } else if (operation == DW_CFA_remember_state && remembered_.size() < max_remembered_rows &&
                   ++row_copies_ <= max_row_copies) {
            remembered_.push_back(row_);
        } else if (operation == DW_CFA_restore_state && !remembered_.empty()) {
            row_ = std::move(remembered_.back());
            remembered_.pop_back();
        } else if (operation == DW_CFA_GNU_args_size) {
            cursor_.uleb128();
        } else if (!is_ignored(operation) && !define_cfa(operation)) {
            const std::uint64_t column = cursor_.uleb128();
            if (std::optional<RegisterRule> rule = read_rule(operation)) {
                set(column, std::move(*rule));
            } else {
                cursor_.fail();
            }
        }
    }

    const FrameCie* common_;
    const Architecture* architecture_;
    std::uint64_t distance_left_;
    bool arrived_ = false;
    ByteCursor cursor_{{}};
    FrameRow row_;
    FrameRow initial_;
    std::vector<FrameRow> remembered_;
    std::size_t row_copies_ = 0;
};

}  // namespace

std::optional<FrameRow> row_at(const FrameEntry& entry, ElfAddress address,
                               const Architecture& architecture) {
    RowBuilder builder(entry, address, architecture);
    if (!builder.run(entry.common->instructions)) {
        return std::nullopt;
    }
    builder.mark_initial();
    if (!builder.run(entry.instructions)) {
        return std::nullopt;
    }
    RegisterRule& return_address = builder.row().registers[reg::program_counter];
    if (architecture.has_link_register && return_address.kind == Kind::same) {
        const std::optional<Register> link = architecture.register_of(entry.common->return_address_column);
        if (!link) {
            return std::nullopt;
        }
        return_address = {Kind::from_register, *link};
    }
    return std::move(builder.row());
}

FrameRow frame_pointer_row(unsigned word) {
    const std::int64_t size = word;
    FrameRow row{.cfa = {Kind::from_register, reg::frame_pointer, 2 * size},
                 .evidence = Evidence::frame_pointer};
    row.registers[reg::program_counter] = {.kind = Kind::saved_at_offset, .offset = -size};
    row.registers[reg::frame_pointer] = {.kind = Kind::saved_at_offset, .offset = -2 * size};
    return row;
}

}  // namespace op
