#include "tests/bench/generate_images.h"

#include <elf.h>
#include <fmt/format.h>

#include <array>
#include <cstring>

namespace op {
namespace {

constexpr std::uint64_t text_start = 0x1000;

template <class T>
std::string_view bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string function_name(std::uint32_t image, std::uint32_t function) {
    if (image % 2 == 0) {
        return fmt::format("part{}_handle_request_{}", image, function);
    }
    return fmt::format("_ZN10part{:06}9Class{:04}10handle{:04}ERKSsm", image % 1'000'000, function / 16,
                       function);
}

}  // namespace

FileOffset made_up_function_start(std::uint32_t function) {
    return FileOffset{text_start + std::uint64_t{function} * made_up_function_size};
}

std::string made_up_image(std::uint32_t number, std::uint32_t functions) {
    std::string code;
    std::string symbols(sizeof(Elf64_Sym), '\0');
    std::string names(1, '\0');
    const auto add_name = [&](const std::string& name) {
        const auto position = static_cast<Elf64_Word>(names.size());
        names.append(name).push_back('\0');
        return position;
    };
    for (std::uint32_t i = 0; i < functions; ++i) {
        code.append(made_up_function_size - 1, '\x90').push_back('\xc3');  // nop, ret
        symbols += bytes_of(Elf64_Sym{.st_name = add_name(function_name(number, i)),
                                      .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                      .st_shndx = 1,
                                      .st_value = made_up_function_start(i).value,
                                      .st_size = made_up_function_size});
    }

    std::array sections{Elf64_Shdr{},
                        Elf64_Shdr{.sh_name = add_name(".text"),
                                   .sh_type = SHT_PROGBITS,
                                   .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                                   .sh_addr = text_start},
                        Elf64_Shdr{.sh_name = add_name(".symtab"),
                                   .sh_type = SHT_SYMTAB,
                                   .sh_link = 3,
                                   .sh_info = 1,
                                   .sh_entsize = sizeof(Elf64_Sym)},
                        Elf64_Shdr{.sh_name = add_name(".strtab"), .sh_type = SHT_STRTAB}};
    std::string file(text_start, '\0');
    std::size_t index = 0;
    for (const std::string* content : {&code, &symbols, &names}) {
        Elf64_Shdr& section = sections.at(++index);
        section.sh_offset = file.size();
        section.sh_size = content->size();
        file.append(*content).resize((file.size() + 7) / 8 * 8);
    }

    const Elf64_Ehdr header{
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof(Elf64_Ehdr),
        .e_shoff = file.size(),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = 1,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = sections.size(),
        .e_shstrndx = 3};
    const Elf64_Phdr segment{.p_type = PT_LOAD,
                             .p_flags = PF_R | PF_X,
                             .p_offset = text_start,
                             .p_vaddr = text_start,
                             .p_filesz = code.size(),
                             .p_memsz = code.size(),
                             .p_align = text_start};
    std::memcpy(file.data(), &header, sizeof header);
    std::memcpy(&file[sizeof header], &segment, sizeof segment);
    return file.append(bytes_of(sections));
}

}  // namespace op
