#include "libop/symbols/cold_parts.h"

#include "libop/elf/machine.h"

#include <set>

namespace op {
namespace {

/// Empty unless `name` ends in `.cold` or `.cold.N`.
std::string_view name_of_whole(std::string_view name) {
    constexpr std::string_view suffix = ".cold";
    const std::size_t at = name.rfind(suffix);
    return at != std::string_view::npos &&
                   name.find_first_not_of(".0123456789", at + suffix.size()) == std::string_view::npos
               ? name.substr(0, at)
               : "";
}

}  // namespace

ColdParts::ColdParts(std::span<const Symbol> functions, const ElfFile* image) : image_(image) {
    std::set<std::string_view> names;
    for (const Symbol& function : functions) {
        names.insert(name_of_whole(function.name));
    }
    for (const Symbol& function : functions) {
        if (names.contains(function.name)) {
            wholes_.emplace(function.name, &function);
        }
        for (const std::string& alias : function.aliases) {
            if (names.contains(alias)) {
                wholes_.emplace(alias, &function);
            }
        }
    }
}

bool ColdParts::is_part(const Symbol& function) {
    return !name_of_whole(function.name).empty();
}

const Symbol* ColdParts::whole_of(const Symbol& part) const {
    const std::string_view name = name_of_whole(part.name);
    for (auto [whole, end] = wholes_.equal_range(name); whole != end; ++whole) {
        const Symbol& function = *whole->second;
        if (wholes_.count(name) == 1 ||
            (image_ != nullptr &&
             jumps_into(*image_, {function.start, function.size}, {part.start, part.size}))) {
            return &function;
        }
    }
    return nullptr;
}

}  // namespace op
