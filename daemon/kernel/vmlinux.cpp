#include "daemon/kernel/vmlinux.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/elf/build_id.h"
#include "libop/images/image_store.h"
#include "libop/symbols/elf_symbols.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

std::unique_ptr<ElfFile> open_elf(const std::string& path) {
    UniqueFd file = open_regular_file(path);
    if (!file) {
        const int reason = errno;
        throw os_error("cannot read the kernel image " + path, reason,
                       "Name the kernel's ELF file, or go without one: names then come from /proc/kallsyms.");
    }
    std::unique_ptr<ElfFile> elf = ElfFile::open(std::move(file));
    if (!elf) {
        throw Error(path + " is not an ELF file",
                    "A compressed vmlinuz will not do. Debian has vmlinux in /usr/lib/debug/boot, from the "
                    "kernel's -dbg package.");
    }
    return elf;
}

std::unique_ptr<ElfFile> open_verified(const std::string& path, const std::string& build_id) {
    std::unique_ptr<ElfFile> elf = open_elf(path);
    const std::string own_id = elf->build_id();
    if (build_id.empty()) {
        throw Error(fmt::format("/sys/kernel/notes has no build ID to check {} against", path));
    }
    if (own_id != build_id) {
        throw Error(fmt::format("{} is not the running kernel (its build ID is {}, and the kernel's {})",
                                path, own_id.empty() ? "missing" : to_hex(own_id), to_hex(build_id)));
    }
    if (elf->find_section(".text") == nullptr || elf->find_section_of_type(SHT_SYMTAB) == nullptr) {
        throw Error(path + " has been stripped of its symbols or its code");
    }
    return elf;
}

/// The kernel is moved as a whole at boot, and its first function starts .text. This is the proof of both.
bool has_same_layout(const ElfFile& elf, const ElfSection& text, const KernelUnit& kernel) {
    const std::vector<Symbol> functions = read_function_symbols(elf);
    const auto found = std::ranges::count_if(kernel.symbols, [&](const Symbol& symbol) {
        return std::ranges::binary_search(functions, text.start + symbol.start.value, {}, &Symbol::start);
    });
    return static_cast<std::size_t>(found) > kernel.symbols.size() / 4 * 3;
}

}  // namespace

std::string running_kernel_build_id() {
    return find_build_id_note(read_file("/sys/kernel/notes").value_or(""));
}

void require_elf_kernel(const std::string& path) {
    open_elf(path);
}

void require_running_kernel(const std::string& path, const std::string& build_id) {
    open_verified(path, build_id);
}

ImageRef vmlinux_image(const std::string& path, const std::string& build_id, const KernelUnit& kernel) {
    const std::unique_ptr<ElfFile> elf = open_verified(path, build_id);
    const ElfSection& text = *elf->find_section(".text");
    if (!has_same_layout(*elf, text, kernel)) {
        throw Error(fmt::format("the functions of {} do not lie as they do in /proc/kallsyms", path));
    }
    std::vector<Symbol> symbols = kernel.symbols;
    for (Symbol& symbol : symbols) {
        symbol.start = symbol.start + text.offset.value;
    }
    const auto file = std::make_shared<ImageFile>(read_file_info(elf->fd(), path));
    return share_image({.info = {.kind = ImageKind::kernel,
                                 .path = path,
                                 .stamp = file->info().stamp,
                                 .load_address{kernel.base.value - text.offset.value},
                                 .owner = file->info().owner},
                        .file = file,
                        .symbol_table = encode_symbols(symbols)});
}

std::string vmlinux_is_not_used(std::string_view reason) {
    return fmt::format(
        "--vmlinux is not used: {}; kernel names come from /proc/kallsyms, without source lines", reason);
}

}  // namespace op
