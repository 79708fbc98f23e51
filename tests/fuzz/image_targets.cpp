// What is read from the profiled system's binaries: unwind rules, line programs, and the kernel's symbols.
#include "daemon/runtimes/python/python_build.h"
#include "daemon/unwind/dwarf_expression.h"
#include "daemon/unwind/frame_row.h"
#include "daemon/unwind/frame_rule.h"
#include "libop/dwarf/line_program.h"
#include "libop/go/go_frames.h"
#include "libop/symbols/kallsyms.h"
#include "tests/fuzz/target.h"

namespace op::fuzz {
namespace {

constexpr std::uint64_t stack_start = 0x1000;
constexpr std::array known_abis{UserAbi::x86_32, UserAbi::x86_64, UserAbi::arm64};

void evaluate(std::string_view expression, std::string_view stack, const Architecture& architecture) {
    UserRegisters registers{};
    registers.fill(stack_start + 8);
    const StackMemory memory{stack_start, std::as_bytes(std::span(stack)), architecture.word};
    for (const std::optional<std::uint64_t> first : {std::optional<std::uint64_t>{}, {stack_start}}) {
        const ExpressionResult result =
            evaluate_expression(expression, architecture, registers, memory, first);
        require(!result.value || *result.value == memory.wrapped(*result.value), "a value fits in a word");
        require(!result.unreadable || (!result.value && !memory.holds(*result.unreadable)),
                "only what is off the stack is unreadable");
    }
}

void check_row(const std::optional<FrameRow>& row, std::string_view stack, const Architecture& architecture) {
    const auto check = [&](const RegisterRule& rule) {
        require(rule.base < register_count, "a rule names a register that is sampled");
        if (!rule.expression.empty()) {
            evaluate(rule.expression, stack, architecture);
        }
    };
    if (row) {
        std::ignore = compact_rule(*row, architecture);
        check(row->cfa);
        std::ranges::for_each(row->registers, check);
    }
}

/// Parts: the expression, and the stack.
void dwarf_expression(std::string_view input) {
    const Parts parts(input, 2);
    for (const UserAbi abi : known_abis) {
        evaluate(parts[0], parts[1], Architecture::of(abi));
    }
}

/// Parts: a CIE from its alignments on, an FDE's instructions, and the stack.
void cfi(std::string_view input) {
    const Parts parts(input, 3);
    ByteCursor cursor(parts[0]);
    const FrameCie common{.code_alignment = cursor.uleb128(),
                          .data_alignment = static_cast<std::int64_t>(cursor.sleb128()),
                          .return_address_column = cursor.uleb128(),
                          .instructions = cursor.rest()};
    const FrameEntry entry{{{}, UINT64_MAX}, &common, parts[1]};
    for (const UserAbi abi : known_abis) {
        for (const std::uint64_t address : {std::uint64_t{5}, UINT64_MAX - 1}) {
            check_row(row_at(entry, {address}, Architecture::of(abi)), parts[2], Architecture::of(abi));
        }
    }
}

void check_go_table(const GoTable& table) {
    const GoFrames frames(table);
    for (const GoFunction& function : table.functions()) {
        const ElfAddress address = function.start + (function.size - 1);
        if (const GoFrames::Function* found = frames.find(address)) {
            require(covers(*found, address), "a function covers the address that found it");
            std::ignore = frames.frame_size(*found, address);
        }
        std::ignore = table.line_at(address);
        std::ignore = table.entry_line(address);
        for (const InlinedCall& call : table.inlines_at(address)) {
            require(!call.name.empty(), "an inlined call has a name");
        }
    }
}

/// A whole ELF file, as the recorder reads it to unwind.
void elf(std::string_view input) {
    const std::unique_ptr<ElfFile> file = ElfFile::open(file_in_memory(input));
    if (!file) {
        return;
    }
    std::ignore = file->build_id();
    std::ignore = file->shared_object_name();
    const Architecture& architecture = Architecture::of(user_abi(file->machine(), file->address_size() == 8));
    for (const FrameTable::Kind kind : {FrameTable::Kind::eh_frame, FrameTable::Kind::debug_frame}) {
        const FrameTable table(*file, kind);
        for (const ElfRange& range : table.ranges()) {
            const ElfAddress address = range.start + (range.size - 1);
            if (const std::optional<FrameEntry> entry = table.find(address)) {
                require(covers(entry->range, address), "an entry covers the address that found it");
                check_row(row_at(*entry, address, architecture), input, architecture);
            }
        }
    }
    if (const std::optional<GoTable> table = GoTable::read(*file)) {
        check_go_table(*table);
    }
    std::ignore = read_python_build(*file);
    std::ignore = read_shown_python_functions(*file);
    const CodeReader code{architecture.word, file->entry(), [&](ElfAddress address, std::size_t size) {
                              return file->bytes_at(address, size);
                          }};
    for (const bool after_call : {false, true}) {
        check_row(architecture.row_from_code(code, file->entry(), after_call), input, architecture);
    }
    std::ignore = architecture.call_before(code, file->entry());
}

/// Parts: .debug_line, .debug_line_str and .debug_str.
void line_program(std::string_view input) {
    const Parts parts(input, 3);
    const LineSections sections{parts[0], parts[1], parts[2]};
    for (const LineFile& file : read_line_files(sections, 0).files) {
        require(
            file.dir.find('\0') == std::string_view::npos && file.name.find('\0') == std::string_view::npos,
            "a path ends at its NUL");
    }
    for (const LineSequence& sequence : read_line_sequences(sections, 0)) {
        require(sequence.size != 0 && sequence.rows.at(0).address == sequence.start &&
                    std::ranges::is_sorted(sequence.rows, {}, &LineRow::address),
                "a sequence's rows are in order from its start");
    }
}

/// Parts: /proc/kallsyms and /proc/modules.
void kallsyms(std::string_view input) {
    const Parts parts(input, 2);
    for (const KernelUnit& unit : parse_kallsyms(parts[0], parts[1])) {
        ElfAddress end;
        for (const Symbol& symbol : unit.symbols) {
            require(symbol.start >= end && symbol.start + symbol.size > symbol.start, "functions lie apart");
            end = symbol.start + symbol.size;
        }
    }
}

const Target dwarf_expression_target("dwarf-expression", dwarf_expression);
const Target cfi_target("cfi", cfi);
const Target elf_target("elf", elf);
const Target line_program_target("line-program", line_program);
const Target kallsyms_target("kallsyms", kallsyms);

}  // namespace
}  // namespace op::fuzz
