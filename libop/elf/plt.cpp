#include "libop/elf/plt.h"

#include "libop/elf/byte_cursor.h"
#include "libop/elf/machine.h"
#include "libop/elf/relocations.h"
#include "libop/elf/symbol_entries.h"

#include <elf.h>

#include <map>

namespace op {
namespace {

/// The relocations for the GOT slots that stubs jump through.
struct SlotRelocations {
    std::vector<Relocation> lazy;
    std::map<ElfAddress, Relocation> by_slot;
    /// The last .dynsym entry that they refer to. Imports come first, so in an executable few need be read.
    std::uint64_t last_symbol = 0;

    explicit SlotRelocations(const ElfFile& image) {
        for (const std::string_view name :
             {".rela.dyn", ".rel.dyn", ".rela.iplt", ".rel.iplt", ".rela.plt", ".rel.plt"}) {
            for (const Relocation& relocation : read_relocations(image, image.find_section(name))) {
                if (name.ends_with(".plt")) {
                    lazy.push_back(relocation);
                }
                if (slot_kind(image, relocation.type) != SlotKind::other) {
                    by_slot.emplace(relocation.slot, relocation);
                    last_symbol = std::max(last_symbol, relocation.symbol);
                }
            }
        }
    }

    [[nodiscard]] const Relocation* find(const StubCode& code) const {
        if (!code.slot) {
            return code.relocation_index < lazy.size() ? &lazy[code.relocation_index] : nullptr;
        }
        const auto found = by_slot.find(*code.slot);
        return found == by_slot.end() ? nullptr : &found->second;
    }
};

ElfAddress resolver_of(const ElfFile& image, const Relocation& relocation) {
    if (relocation.addend) {
        return {*relocation.addend};
    }
    const std::string slot = image.bytes_at(relocation.slot, image.address_size());
    return {ByteCursor(slot).number(image.address_size())};
}

void sort_and_trim(std::vector<PltStub>& stubs) {
    std::ranges::sort(stubs, {}, &PltStub::range);
    for (std::size_t next = 1; next < stubs.size(); ++next) {
        ElfRange& range = stubs[next - 1].range;
        range.size = std::min(range.size, stubs[next].range.start - range.start);
    }
}

}  // namespace

std::vector<PltStub> read_plt_stubs(const ElfFile& image) {
    const SlotRelocations relocations(image);
    const std::vector<SymbolEntry> symbols =
        read_symbol_entries(image, image.find_section_of_type(SHT_DYNSYM), relocations.last_symbol + 1);
    std::vector<PltStub> stubs;
    for (const char* name : {".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"}) {
        const ElfSection* section = image.find_section(name);
        if (section == nullptr) {
            continue;
        }
        for (const StubCode& code : decode_plt(image, *section)) {
            const Relocation* relocation = relocations.find(code);
            if (relocation == nullptr) {
                // Kept only to mark where the previous stub ends.
                stubs.push_back({.range = code.range});
            } else if (slot_kind(image, relocation->type) == SlotKind::resolver) {
                stubs.push_back({.range = code.range, .resolver = resolver_of(image, *relocation)});
            } else if (relocation->symbol < symbols.size()) {
                stubs.push_back(
                    {.range = code.range, .target = std::string(symbols[relocation->symbol].name)});
            }
        }
    }
    sort_and_trim(stubs);
    std::erase_if(stubs, [](const PltStub& stub) { return stub.target.empty() && !stub.resolver; });
    return stubs;
}

}  // namespace op
