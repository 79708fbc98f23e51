#include "daemon/unwind/x86.h"

#include "daemon/unwind/frame_row.h"
#include "libop/elf/capstone_api.h"

#include <algorithm>
#include <deque>
#include <set>

namespace op::x86 {
namespace {

using namespace std::string_view_literals;

constexpr Register counter = 2;  // SYSCALL puts its return address there.

std::string bytes_before(const CodeReader& image, ElfAddress address, std::size_t size) {
    // Fewer where the segment begins.
    for (; size > 0; size -= (size + 7) / 8) {
        std::string bytes = image.bytes_at(ElfAddress{address.value - size}, size);
        if (bytes.size() == size) {
            return bytes;
        }
    }
    return {};
}

std::optional<Register> sampled_register(unsigned name) {
    static constexpr std::array<std::array<x86_reg, 2>, 16> names{{
        {X86_REG_RAX, X86_REG_EAX},
        {X86_REG_RDX, X86_REG_EDX},
        {X86_REG_RCX, X86_REG_ECX},
        {X86_REG_RBX, X86_REG_EBX},
        {X86_REG_RSI, X86_REG_ESI},
        {X86_REG_RDI, X86_REG_EDI},
        {X86_REG_RBP, X86_REG_EBP},
        {X86_REG_RSP, X86_REG_ESP},
        {X86_REG_R8, X86_REG_R8D},
        {X86_REG_R9, X86_REG_R9D},
        {X86_REG_R10, X86_REG_R10D},
        {X86_REG_R11, X86_REG_R11D},
        {X86_REG_R12, X86_REG_R12D},
        {X86_REG_R13, X86_REG_R13D},
        {X86_REG_R14, X86_REG_R14D},
        {X86_REG_R15, X86_REG_R15D},
    }};
    const auto* found =
        std::ranges::find_if(names, [&](const auto& pair) { return pair[0] == name || pair[1] == name; });
    return found == names.end() ? std::nullopt : std::optional(static_cast<Register>(found - names.begin()));
}

class InstructionReader {
public:
    explicit InstructionReader(const CodeReader& image) : image_(&image) {
        if (cs_open(CS_ARCH_X86, image.address_size == 8 ? CS_MODE_64 : CS_MODE_32, &handle_) == CS_ERR_OK &&
            cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON) == CS_ERR_OK) {
            instruction_ = cs_malloc(handle_);
        }
    }
    InstructionReader(const InstructionReader&) = delete;
    InstructionReader& operator=(const InstructionReader&) = delete;
    ~InstructionReader() {
        if (instruction_ != nullptr) {
            cs_free(instruction_, 1);
        }
        cs_close(&handle_);
    }

    /// Null if there is none. Valid until the next call.
    const cs_insn* at(ElfAddress address) {
        constexpr std::size_t longest = 15;
        if (address < start_ || address - start_ + longest > bytes_.size()) {
            start_ = address;
            bytes_ = image_->bytes_at(address, 512);
        }
        const auto* code = reinterpret_cast<const std::uint8_t*>(bytes_.data()) + (address - start_);
        std::size_t size = bytes_.size() - (address - start_);
        const bool found =
            instruction_ != nullptr && cs_disasm_iter(handle_, &code, &size, &address.value, instruction_);
        return found ? instruction_ : nullptr;
    }

    /// Whether the instruction last read does.
    [[nodiscard]] bool writes(Register wanted) const {
        cs_regs read{};
        cs_regs written{};
        std::uint8_t read_count = 0;
        std::uint8_t written_count = 0;
        return cs_regs_access(handle_, instruction_, read, &read_count, written, &written_count) !=
                   CS_ERR_OK ||
               std::ranges::any_of(std::span(written, written_count),
                                   [&](unsigned name) { return sampled_register(name) == wanted; });
    }

    [[nodiscard]] bool is_in(x86_insn_group group) const {
        return cs_insn_group(handle_, instruction_, group);
    }

private:
    const CodeReader* image_;
    csh handle_ = 0;
    cs_insn* instruction_ = nullptr;
    ElfAddress start_;
    std::string bytes_;
};

/// An address, as a distance from what the stack or frame pointer held where the search began.
struct Slot {
    Register base = stack_pointer;
    std::int64_t offset = 0;

    friend bool operator==(const Slot&, const Slot&) = default;
};

std::optional<Slot> operator+(std::optional<Slot> slot, std::int64_t bytes) {
    constexpr std::int64_t farthest = std::int64_t{1} << 31U;
    return slot && bytes > -farthest && bytes < farthest
               ? std::optional(Slot{slot->base, slot->offset + bytes})
               : std::nullopt;
}

/// One way through the code, and what it has done so far.
class CodePath {
public:
    CodePath(ElfAddress start, unsigned word, bool after_call)
        : next(start), word_(word), stack_at_call_(after_call ? stack_ : std::nullopt) {}

    void note_call(const cs_x86_op& target) {
        stack_at_call_ = stack_;
        const bool reads_its_address =
            target.type == X86_OP_IMM && static_cast<std::uint64_t>(target.imm) == next.value;
        drop_words(reads_its_address ? -1 : 0);
    }

    void drop_words(std::int64_t count) { stack_ = stack_ + count * word_; }

    void apply(const cs_insn& instruction, const InstructionReader& reader) {
        const std::span operands(instruction.detail->x86.operands, instruction.detail->x86.op_count);
        pushed_memory = instruction.id == X86_INS_PUSH && operands[0].type == X86_OP_MEM;
        if (!apply_known(instruction.id, operands)) {
            stack_ = reader.writes(stack_pointer) ? std::nullopt : stack_;
            frame_ = reader.writes(frame_pointer) ? std::nullopt : frame_;
        }
    }

    /// If it returns now.
    [[nodiscard]] std::optional<FrameRow> row() const {
        if (!stack_ || was_written(*stack_) || (stack_->base == stack_pointer && stack_->offset < 0)) {
            return std::nullopt;
        }
        FrameRow row = entry_row(static_cast<unsigned>(word_));
        row.cfa = {.kind = RegisterRule::Kind::from_register,
                   .base = stack_->base,
                   .offset = stack_->offset + word_};
        // So it seems, too, when a call never returns and the path has run on into the next function.
        row.needs_aligned_cfa = stack_ == stack_at_call_;
        for (const Register name : preserved) {
            if (const std::optional<Slot>& slot = loaded_from_.at(name); slot && slot->base == stack_->base) {
                row.registers.at(name) = {.kind = RegisterRule::Kind::saved_at_offset,
                                          .offset = slot->offset - row.cfa.offset};
            }
        }
        return row;
    }

    ElfAddress next;
    bool pushed_memory = false;  ///< By the last instruction.

private:
    [[nodiscard]] bool was_written(const Slot& slot) const { return std::ranges::count(written_, slot) != 0; }

    std::optional<Slot>* tracked(std::optional<Register> name) {
        if (name == stack_pointer) {
            return &stack_;
        }
        return name == frame_pointer ? &frame_ : nullptr;
    }

    std::optional<Slot> value_of(unsigned name) {
        const std::optional<Slot>* value = tracked(sampled_register(name));
        return value != nullptr ? *value : std::nullopt;
    }

    std::optional<Slot> address_of(const cs_x86_op& operand) {
        return operand.mem.index == X86_REG_INVALID ? value_of(operand.mem.base) + operand.mem.disp
                                                    : std::nullopt;
    }

    void store(std::optional<Slot> slot) {
        if (slot) {
            written_.push_back(*slot);
        }
    }

    void load(Register name, std::optional<Slot> slot) {
        // What this path stored itself is what the register held anyway.
        loaded_from_.at(name) = slot && !was_written(*slot) ? slot : std::nullopt;
        if (std::optional<Slot>* value = tracked(name)) {
            value->reset();
        }
    }

    void pop(std::optional<Register> name) {
        const std::optional<Slot> top = stack_;
        drop_words(1);
        if (name) {
            load(*name, top);
        }
    }

    bool apply_known(unsigned id, std::span<const cs_x86_op> operands) {
        const bool to_register =
            !operands.empty() && operands[0].type == X86_OP_REG && operands[0].size == word_;
        const std::optional<Register> name = to_register ? sampled_register(operands[0].reg) : std::nullopt;
        std::optional<Slot>* const target = tracked(name);
        if (id == X86_INS_PUSH) {
            drop_words(-1);
            store(stack_);
        } else if (id == X86_INS_POP) {
            pop(name);
        } else if (id == X86_INS_LEAVE) {
            stack_ = frame_;
            pop(frame_pointer);
        } else if (id == X86_INS_MOV && operands[0].type == X86_OP_MEM) {
            store(address_of(operands[0]));
        } else if (id == X86_INS_MOV && name && operands[1].type == X86_OP_MEM) {
            load(*name, address_of(operands[1]));
        } else if (id == X86_INS_MOV && target != nullptr && operands[1].type == X86_OP_REG) {
            *target = value_of(operands[1].reg);
        } else if (id == X86_INS_LEA && target != nullptr) {
            *target = address_of(operands[1]);
        } else if ((id == X86_INS_ADD || id == X86_INS_SUB) && target != nullptr &&
                   operands[1].type == X86_OP_IMM) {
            const std::int64_t amount = static_cast<std::int32_t>(operands[1].imm);
            *target = *target + (id == X86_INS_ADD ? amount : -amount);
        } else {
            return false;
        }
        return true;
    }

    std::int64_t word_;
    std::optional<Slot> stack_ = Slot{stack_pointer};
    std::optional<Slot> frame_ = Slot{frame_pointer};
    std::optional<Slot> stack_at_call_;
    std::array<std::optional<Slot>, register_count> loaded_from_;
    std::vector<Slot> written_;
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

std::optional<FrameRow> search_for_return(InstructionReader& reader, CodePath first) {
    constexpr std::size_t max_instructions = 600;
    std::set<ElfAddress> seen;
    std::deque<CodePath> paths{std::move(first)};
    while (!paths.empty() && seen.size() < max_instructions) {
        CodePath path = std::move(paths.front());
        paths.pop_front();
        const cs_insn* instruction = seen.insert(path.next).second ? reader.at(path.next) : nullptr;
        if (instruction == nullptr || stops(*instruction)) {
            continue;
        }
        path.next = path.next + instruction->size;
        const cs_x86_op& operand = instruction->detail->x86.operands[0];
        if (instruction->id == X86_INS_RET || jumps_through_slot(*instruction)) {
            // The PLT's first entry hands the dynamic linker two words.
            path.drop_words(path.pushed_memory ? 2 : 0);
            if (std::optional<FrameRow> row = path.row()) {
                return row;
            }
        } else if (instruction->id == X86_INS_CALL) {
            path.note_call(operand);
            paths.push_back(std::move(path));  // Last, as a call may not return.
        } else if (!reader.is_in(X86_GRP_JUMP)) {
            path.apply(*instruction, reader);
            paths.push_front(std::move(path));
        } else if (operand.type == X86_OP_IMM) {
            paths.push_front(path);
            paths.front().next = {static_cast<std::uint64_t>(operand.imm)};
            if (instruction->id != X86_INS_JMP) {
                paths.push_front(std::move(path));
            }
        }
    }
    return std::nullopt;
}

/// The dynamic linker's has no unwind table.
bool is_start_up_code(InstructionReader& reader, ElfAddress entry, ElfAddress address) {
    constexpr std::uint64_t longest = 128;
    if (entry.value == 0 || !covers(ElfRange{entry, longest}, address)) {
        return false;
    }
    for (ElfAddress next = entry; next < address;) {
        const cs_insn* instruction = reader.at(next);
        if (instruction == nullptr || stops(*instruction) || instruction->id == X86_INS_RET ||
            instruction->id == X86_INS_JMP) {
            return false;
        }
        next = next + instruction->size;
    }
    return true;
}

/// Some C libraries and runtimes have no unwind table for the code that a signal's handler returns to.
std::optional<FrameRow> signal_return_row(const CodeReader& image, ElfAddress address) {
    constexpr std::string_view rt_sigreturn = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"sv;
    if (image.bytes_at(address, rt_sigreturn.size()) != rt_sigreturn) {
        return std::nullopt;
    }
    constexpr std::array<Register, register_count> context{8, 9, 10, 11, 12, 13, 14, 15, 5,
                                                           4, 6, 3,  1,  0,  2,  7,  16};
    FrameRow row{.cfa = {.kind = RegisterRule::Kind::from_register, .base = stack_pointer, .offset = 40},
                 .is_signal_frame = true};
    for (std::int64_t offset = 0; const Register name : context) {
        row.registers.at(name) = {.kind = RegisterRule::Kind::saved_at_offset, .offset = offset};
        offset += 8;
    }
    return row;
}

/// A prologue that realigns the stack first pushes a copy of the return address: `push -WORD(%register)`.
/// Its frame pointer leads to the caller, but not to the caller's stack.
bool copies_return_address(std::string_view code, unsigned word) {
    for (std::size_t at = code.find('\xff'); at < code.size() - 2; at = code.find('\xff', at + 1)) {
        if ((code[at + 1] & 0xf8) == 0x70 && code[at + 2] == -static_cast<int>(word)) {
            return true;
        }
    }
    return false;
}

/// For a function with no plain return: whether a frame pointer was set up since the last that had one.
bool follows_prologue(const CodeReader& image, ElfAddress address) {
    const std::string before = bytes_before(image, address, 2048);
    const std::size_t prologue = before.rfind(image.address_size == 8 ? "\x48\x89\xe5" : "\x89\xe5");
    if (prologue == std::string::npos) {
        return false;
    }
    const std::size_t lead_in = std::min<std::size_t>(prologue, 24);
    return before.find("\x5d\xc3", prologue) == std::string::npos &&
           before.find("\xc9\xc3", prologue) == std::string::npos &&
           !copies_return_address(before.substr(prologue - lead_in, lead_in + 2), image.address_size);
}

/// Of a call through a register or memory, from its ModRM byte and the one after.
std::size_t indirect_call_length(unsigned mod_rm, unsigned next) {
    const unsigned mode = mod_rm >> 6U;
    const bool has_index = mode != 3 && (mod_rm & 7U) == 4;
    const bool is_absolute = mode == 0 && ((has_index ? next : mod_rm) & 7U) == 5;
    constexpr std::array<std::size_t, 4> displacement{0, 1, 4, 0};
    return 2 + (has_index ? 1 : 0) + (is_absolute ? 4 : displacement.at(mode));
}

}  // namespace

std::optional<Register> register_of(std::uint64_t dwarf_number, unsigned word) {
    constexpr std::array<Register, 9> of_i386{
        0, 2, 1, 3, stack_pointer, frame_pointer, 4, 5, program_counter};
    if (dwarf_number >= (word == 8 ? register_count : of_i386.size())) {
        return std::nullopt;
    }
    return word == 8 ? static_cast<Register>(dwarf_number) : of_i386.at(dwarf_number);
}

bool may_be_in_system_call(const StackCopy& stack) {
    return stack.abi == UserAbi::bits64 && stack.registers[counter] == stack.registers[program_counter];
}

CallKind call_before(const CodeReader& image, ElfAddress address) {
    const std::string bytes = bytes_before(image, address, 8);
    const auto back = [&](std::size_t distance) -> unsigned {
        return distance >= 1 && distance <= bytes.size()
                   ? static_cast<std::uint8_t>(bytes[bytes.size() - distance])
                   : 0;
    };
    if (back(5) == 0xe8) {
        return CallKind::direct;
    }
    for (std::size_t length = 2; length <= 7; ++length) {
        if (back(length) == 0xff && (back(length - 1) & 0x38U) == 0x10 &&
            indirect_call_length(back(length - 1), back(length - 2)) == length) {
            return CallKind::indirect;
        }
    }
    return CallKind::none;
}

CallKind system_call_before(const CodeReader& image, ElfAddress address) {
    return bytes_before(image, address, 2) == "\x0f\x05" ? CallKind::system : CallKind::none;
}

std::optional<FrameRow> row_from_code(const CodeReader& image, ElfAddress address, bool after_call) {
    if (std::optional<FrameRow> row = signal_return_row(image, address)) {
        return row;
    }
    const unsigned word = image.address_size;
    InstructionReader reader(image);
    std::optional<FrameRow> row = search_for_return(reader, CodePath(address, word, after_call));
    if (!row && is_start_up_code(reader, image.entry, address)) {
        row = entry_row(word);
        row->registers[program_counter].kind = RegisterRule::Kind::undefined;
    } else if ((!row || row->needs_aligned_cfa) && follows_prologue(image, address)) {
        row = frame_pointer_row(word);
    }
    return row;
}

FrameRow entry_row(unsigned word) {
    FrameRow row{.cfa = {.kind = RegisterRule::Kind::from_register, .base = stack_pointer, .offset = word}};
    row.registers[program_counter] = {.kind = RegisterRule::Kind::saved_at_offset, .offset = -row.cfa.offset};
    return row;
}

FrameRow frame_pointer_row(unsigned word) {
    FrameRow row = entry_row(word);
    row.cfa = {
        .kind = RegisterRule::Kind::from_register, .base = frame_pointer, .offset = 2 * std::int64_t{word}};
    row.registers[frame_pointer] = {.kind = RegisterRule::Kind::saved_at_offset, .offset = -row.cfa.offset};
    return row;
}

}  // namespace op::x86
