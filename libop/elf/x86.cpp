#include "libop/elf/byte_cursor.h"
#include "libop/elf/machine.h"

#include <elf.h>

namespace op::x86 {
namespace {

using namespace std::string_view_literals;

constexpr auto endbr64 = "\xf3\x0f\x1e\xfa"sv;
constexpr auto endbr32 = "\xf3\x0f\x1e\xfb"sv;
constexpr auto bnd_prefix = "\xf2"sv;
constexpr auto move_to_r11d = "\x41\xbb"sv;
constexpr auto move_to_ecx = "\xb9"sv;
constexpr auto push_immediate = "\x68"sv;
constexpr auto jump_through_memory = "\xff\x25"sv;  // Relative on x86-64, absolute on i386.
constexpr auto jump_through_ebx = "\xff\xa3"sv;
constexpr auto jump_near = "\xe9"sv;
constexpr auto jump_short = "\xeb"sv;
constexpr auto mold_header32 = "\xf3\x0f\x1e\xfb\x51"sv;  // endbr32; push %ecx
constexpr auto empty_frame64 = "\x55\x48\x89\xe5\x5d"sv;  // push %rbp; mov %rsp,%rbp; pop %rbp
constexpr auto empty_frame32 = "\x55\x89\xe5\x5d"sv;

constexpr std::uint64_t short_stub = 8;
constexpr std::uint64_t long_stub = 16;

bool skip_landing_pad(ByteCursor& code) {
    return code.skip(endbr64) || code.skip(endbr32);
}

/// The address of _GLOBAL_OFFSET_TABLE_, which i386 PIC stubs expect in %ebx. Stripping removes the symbol.
/// mold puts it at .got, and other linkers at .got.plt if there is one.
std::optional<ElfAddress> i386_table_base(const ElfFile& image) {
    const bool by_mold =
        image.contents(image.find_section(".plt")).starts_with(mold_header32) ||
        image.contents(image.find_section(".comment")).find("mold ") != std::string_view::npos;
    const ElfSection* table = by_mold ? nullptr : image.find_section(".got.plt");
    if (table == nullptr) {
        table = image.find_section(".got");
    }
    return table != nullptr ? std::optional(table->start) : std::nullopt;
}

std::optional<StubCode> decode_stub(ElfAddress start, std::string_view bytes, bool is_i386,
                                    std::optional<ElfAddress> table_base) {
    StubCode stub{.range{start, bytes.size()}};
    ByteCursor code(bytes);
    if (skip_landing_pad(code) && code.skip(push_immediate)) {
        stub.relocation_index = code.number(4) / (is_i386 ? sizeof(Elf32_Rel) : 1);
        return code.failed() ? std::nullopt : std::optional(stub);
    }
    if (code.skip(is_i386 ? move_to_ecx : move_to_r11d)) {  // mold passes the index in a register.
        code.take(4);
    }
    code.skip(bnd_prefix);
    if (code.skip(jump_through_memory)) {
        const std::uint64_t operand = is_i386 ? code.number(4) : code.signed_number(4);
        const ElfAddress next_instruction = start + (bytes.size() - code.rest().size());
        stub.slot = (is_i386 ? ElfAddress{} : next_instruction) + operand;
    } else if (table_base && code.skip(jump_through_ebx)) {
        stub.slot = *table_base + code.signed_number(4);
    }
    return stub.slot && !code.failed() ? std::optional(stub) : std::nullopt;
}

SlotKind slot_kind(const ElfFile& image, std::uint32_t relocation_type) {
    static_assert(R_386_JMP_SLOT == R_X86_64_JUMP_SLOT && R_386_GLOB_DAT == R_X86_64_GLOB_DAT);
    if (relocation_type == R_X86_64_JUMP_SLOT || relocation_type == R_X86_64_GLOB_DAT) {
        return SlotKind::symbol;
    }
    const std::uint32_t indirect = image.machine() == EM_386 ? R_386_IRELATIVE : R_X86_64_IRELATIVE;
    return relocation_type == indirect ? SlotKind::resolver : SlotKind::other;
}

// Linkers differ in the size and order of the header and stubs, and sh_entsize is unreliable. But all align
// stubs to 8 bytes, so try to decode one at each multiple of 8.
std::vector<StubCode> decode_plt(const ElfFile& image, const ElfSection& section) {
    const bool is_i386 = image.machine() == EM_386;
    const std::optional<ElfAddress> table_base = is_i386 ? i386_table_base(image) : std::nullopt;
    const std::string_view bytes = image.contents(&section);
    std::vector<StubCode> stubs;
    for (std::uint64_t offset = 0; offset < bytes.size(); offset += short_stub) {
        if (const auto stub =
                decode_stub(section.start + offset, bytes.substr(offset, long_stub), is_i386, table_base)) {
            stubs.push_back(*stub);
        }
    }
    return stubs;
}

std::optional<ElfAddress> tail_jump_target(const ElfFile& image, ElfAddress start) {
    const std::string bytes = image.bytes_at(start, long_stub);
    ByteCursor code(bytes);
    skip_landing_pad(code);
    code.skip(image.machine() == EM_386 ? empty_frame32 : empty_frame64);
    const bool is_near = code.skip(jump_near);
    if (!is_near && !code.skip(jump_short)) {
        return std::nullopt;
    }
    const std::uint64_t distance = code.signed_number(is_near ? 4 : 1);
    if (code.failed()) {
        return std::nullopt;
    }
    return start + (bytes.size() - code.rest().size()) + distance;
}

bool jumps_into(const ElfFile& image, const ElfRange& function, const ElfRange& target) {
    const std::string bytes = image.bytes_at(function.start, function.size);
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        ByteCursor code(std::string_view(bytes).substr(at));
        const bool is_jump = code.skip(jump_near) || (code.byte() == 0x0f && (code.byte() & 0xf0U) == 0x80);
        const std::uint64_t distance = code.signed_number(4);
        if (is_jump && covers(target, function.start + (bytes.size() - code.rest().size()) + distance)) {
            return true;
        }
    }
    return false;
}

}  // namespace
}  // namespace op::x86

const op::MachineCode op::x86_code{x86::slot_kind, x86::decode_plt, x86::tail_jump_target, x86::jumps_into};
