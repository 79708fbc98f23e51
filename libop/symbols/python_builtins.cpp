#include "libop/symbols/python_builtins.h"

#include "libop/elf/relocations.h"

#include <elf.h>
#include <fmt/format.h>

#include <cstring>
#include <map>
#include <set>

namespace op {
namespace {

/// One of the combinations of METH_ flags that CPython accepts.
bool is_calling_convention(std::uint64_t flags) {
    constexpr std::uint64_t binding_flags = 0x70;
    constexpr auto conventions = std::to_array<std::uint64_t>({0x1, 0x3, 0x4, 0x8, 0x80, 0x82, 0x282});
    return std::ranges::count(conventions, flags & ~binding_flags) != 0;
}

/// Empty unless there is an identifier at that address.
std::string identifier_at(const ElfFile& image, ElfAddress address) {
    const std::string bytes = image.bytes_at(address, 80);
    const std::size_t end =
        bytes.find_first_not_of("_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789");
    return end != std::string::npos && bytes[end] == '\0' ? bytes.substr(0, end) : "";
}

/// As they are if the image is loaded at its link-time address.
std::vector<std::uint64_t> words_of(const ElfFile& image, const ElfSection& section,
                                    std::span<const Relocation> relocations) {
    const std::string_view bytes = image.contents(&section);
    std::vector<std::uint64_t> words(bytes.size() / 8);
    std::copy_n(bytes.data(), words.size() * 8, reinterpret_cast<char*>(words.data()));
    for (const Relocation& relocation : relocations) {
        if (const std::uint64_t index = (relocation.slot - section.start) / 8; index < words.size()) {
            words[index] = relocation.symbol == 0 ? relocation.addend.value_or(words[index]) : 0;
        }
    }
    return words;
}

}  // namespace

std::vector<Symbol> find_python_builtins(const ElfFile& image, std::span<const ElfRange> functions) {
    if (image.address_size() != 8) {
        return {};
    }
    const std::vector<Relocation> relocations = read_relocations(image, image.find_section(".rela.dyn"));
    std::map<ElfRange, std::set<std::string>> names;
    for (const std::string_view section_name : {".data", ".data.rel.ro"}) {
        const ElfSection* section = image.find_section(section_name);
        const auto words =
            section != nullptr ? words_of(image, *section, relocations) : std::vector<std::uint64_t>{};
        // A PyMethodDef starts with a name, a function and flags.
        for (std::size_t i = 0; i + 2 < words.size(); ++i) {
            const ElfRange* function =
                is_calling_convention(words[i + 2]) ? find_covering(functions, {words[i + 1]}) : nullptr;
            const std::string name = function != nullptr && function->start.value == words[i + 1]
                                         ? identifier_at(image, {words[i]})
                                         : "";
            if (!name.empty() && !name.ends_with("__")) {
                names[*function].insert(fmt::format("<built-in {}>", name));
            }
        }
    }
    std::vector<Symbol> builtins;
    builtins.reserve(names.size());
    for (const auto& [range, all] : names) {
        builtins.push_back({range.start, range.size, *all.begin(), {std::next(all.begin()), all.end()}});
    }
    return builtins;
}

}  // namespace op
