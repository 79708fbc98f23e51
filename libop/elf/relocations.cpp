#include "libop/elf/relocations.h"

#include "libop/elf/byte_cursor.h"

#include <elf.h>

namespace op {

std::vector<Relocation> read_relocations(const ElfFile& image, const ElfSection* section) {
    const unsigned word = image.address_size();
    std::vector<Relocation> relocations;
    for (ByteCursor cursor(image.contents(section)); !cursor.empty();) {
        Relocation relocation{.slot{cursor.number(word)}};
        const std::uint64_t info = cursor.number(word);
        relocation.type = static_cast<std::uint32_t>(word == 4 ? ELF32_R_TYPE(info) : ELF64_R_TYPE(info));
        relocation.symbol = word == 4 ? ELF32_R_SYM(info) : ELF64_R_SYM(info);
        if (section->type == SHT_RELA) {
            relocation.addend = cursor.number(word);
        }
        if (!cursor.failed()) {
            relocations.push_back(relocation);
        }
    }
    return relocations;
}

}  // namespace op
