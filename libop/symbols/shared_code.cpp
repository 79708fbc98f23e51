#include "libop/symbols/shared_code.h"

#include "libop/symbols/clone_names.h"

#include <elf.h>

#include <algorithm>
#include <array>

namespace op {
namespace {

/// The initializer of a thread-local variable, or a clone for transactional memory.
bool is_generated_alias(std::string_view name) {
    return name.starts_with("_ZTH") || name.starts_with("_ZGTt");
}

/// ld.so and libm have no __libc_start_main, but do have __GI_ names.
bool is_libc_symbol(const SymbolEntry& symbol) {
    return symbol.name == "__libc_start_main" || symbol.name.starts_with("__GI_");
}

bool is_exported(const SymbolEntry& symbol) {
    return symbol.binding != STB_LOCAL && !symbol.hidden;
}

}  // namespace

bool may_fold_any_function(const ElfFile& file) {
    constexpr auto tools = std::to_array<std::string_view>({"LLD", "mold", "Wild", "rustc"});
    const std::string_view comment = file.contents(file.find_section(".comment"));
    // Packagers strip .comment. But only lld and similar linkers put .eh_frame before .text.
    const auto frames = std::ranges::find(file.sections(), ".eh_frame", &ElfSection::name);
    const auto text = std::ranges::find(file.sections(), ".text", &ElfSection::name);
    return file.find_section(".note.gnu.gold-version") != nullptr ||
           file.find_section(".note.bolt_info") != nullptr ||
           std::ranges::any_of(tools,
                               [&](auto tool) { return comment.find(tool) != std::string_view::npos; }) ||
           (frames != file.sections().end() && text != file.sections().end() && frames->start < text->start);
}

bool is_mangled(std::string_view name) {
    return name.starts_with("_Z") || name.starts_with("_RN") || name.starts_with("_RI");
}

bool is_internal_name_of(std::string_view name, std::string_view public_name) {
    const std::size_t stem = public_name.find_first_not_of('_');
    if (!name.starts_with('_') || is_mangled(name) || stem == std::string_view::npos ||
        !name.ends_with(public_name.substr(stem))) {
        return false;
    }
    name.remove_suffix(public_name.size() - stem);
    return name.ends_with('_');
}

SharedCode::SharedCode(const ElfFile& file, std::span<const SymbolEntry> functions)
    : may_fold_any_(may_fold_any_function(file)),
      has_c_library_(std::ranges::any_of(functions, is_libc_symbol)) {
    for (const SymbolEntry& function : functions) {
        if (function.old_version) {
            with_old_versions_.insert(function.name);
        }
    }
}

bool SharedCode::is_declared_alias(const SymbolEntry& symbol) const {
    if (symbol.type == STT_GNU_IFUNC || symbol.has_version_suffix ||
        with_old_versions_.contains(symbol.name)) {
        return true;
    }
    if (is_mangled(symbol.name) || symbol.type != STT_FUNC) {
        return false;
    }
    return (symbol.binding == STB_WEAK && !may_fold_any_) || (has_c_library_ && symbol.name.starts_with('_'));
}

std::vector<std::string> SharedCode::other_functions(std::span<const SymbolEntry> symbols) const {
    const SymbolEntry& first = symbols.front();
    if (symbols.size() == 1 || first.size == 0 || first.type == STT_GNU_IFUNC) {
        return {};
    }
    const bool has_declared_alias =
        std::ranges::any_of(symbols, [&](const SymbolEntry& symbol) { return is_declared_alias(symbol); });
    const auto is_alias = [&](const SymbolEntry& symbol) {
        if (symbol.type != STT_FUNC || symbol.size != first.size || symbol.old_version ||
            is_generated_alias(symbol.name) || is_internal_name_of(symbol.name, first.name)) {
            return true;
        }
        return !is_mangled(symbol.name) &&
               (has_declared_alias || (!may_fold_any_ && is_exported(symbol) && is_exported(first)));
    };
    std::vector<std::string> others;
    std::set<std::string_view> seen{without_clone_suffixes(first.name)};
    for (const SymbolEntry& symbol : symbols.subspan(1)) {
        if (seen.insert(without_clone_suffixes(symbol.name)).second && !is_alias(symbol)) {
            others.emplace_back(symbol.name);
        }
    }
    return others;
}

}  // namespace op
