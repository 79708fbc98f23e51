#include "libop/dwarf/function_entries.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

// A damaged file can have cycles.
constexpr std::size_t max_chain_length = 16;
constexpr unsigned max_scope_depth = 32;
constexpr unsigned max_entry_depth = 128;

bool is_scope(int tag) {
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_module || tag == DW_TAG_subprogram;
}

}  // namespace

const FunctionEntries::Description& FunctionEntries::describe(Dwarf_Die function) {
    const auto [found, is_new] = descriptions_.try_emplace(function.addr);
    Description& description = found->second;
    if (!is_new) {
        return description;
    }
    std::vector<Dwarf_Die> chain = chain_from(function);
    description.name = first_text(chain, DW_AT_linkage_name);
    if (description.name.empty()) {
        description.name = first_text(chain, DW_AT_MIPS_linkage_name);
    }
    if (description.name.empty() && !first_text(chain, DW_AT_name).empty()) {
        description.name = qualified_name(function, 0);
    }
    description.declaration = declaration_of(chain);
    return description;
}

SourceLine FunctionEntries::source_of(Dwarf_Die& entry, unsigned file_attribute, std::uint64_t line) {
    const std::optional<std::uint64_t> file = DwarfData::number(entry, file_attribute);
    const std::optional<UnitFiles> files = dwarf_->files_of(entry);
    if (!file || !files) {
        return {};
    }
    return paths_->locate(*files, *file, static_cast<unsigned>(line)).value_or(SourceLine{});
}

std::vector<Dwarf_Die> FunctionEntries::chain_from(Dwarf_Die entry) {
    std::vector<Dwarf_Die> chain;
    for (std::optional<Dwarf_Die> next = entry; next && chain.size() < max_chain_length;) {
        chain.push_back(*next);
        next = dwarf_->reference(chain.back(), DW_AT_abstract_origin);
        if (!next) {
            next = dwarf_->reference(chain.back(), DW_AT_specification);
        }
    }
    return chain;
}

std::string_view FunctionEntries::first_text(std::span<Dwarf_Die> chain, unsigned attribute) {
    for (Dwarf_Die& entry : chain) {
        if (const std::string_view text = dwarf_->text(entry, attribute); !text.empty()) {
            return text;
        }
    }
    return {};
}

// A definition omits the file or the line if it is the same as in its declaration.
SourceLine FunctionEntries::declaration_of(std::span<Dwarf_Die> chain) {
    std::optional<std::uint64_t> line;
    for (auto entry = chain.begin(); !line && entry != chain.end(); ++entry) {
        line = DwarfData::number(*entry, DW_AT_decl_line);
    }
    for (Dwarf_Die& entry : chain) {
        if (dwarf_hasattr(&entry, DW_AT_decl_file) != 0) {
            return source_of(entry, DW_AT_decl_file, line.value_or(0));
        }
    }
    return {};
}

std::string FunctionEntries::qualified_name(Dwarf_Die entry, unsigned depth) {
    std::vector<Dwarf_Die> chain = chain_from(entry);
    std::string name(first_text(chain, DW_AT_name));
    if (name.empty()) {
        name = unnamed_scope(chain.back());
    }
    const std::optional<Dwarf_Die> scope =
        depth < max_scope_depth ? enclosing_scope(chain.back()) : std::nullopt;
    return scope ? fmt::format("{}::{}", qualified_name(*scope, depth + 1), name) : name;
}

std::string FunctionEntries::unnamed_scope(Dwarf_Die& entry) {
    if (dwarf_tag(&entry) == DW_TAG_namespace) {
        return "(anonymous namespace)";
    }
    // A class that was moved to a type unit leaves a nameless stub entry.
    std::optional<Dwarf_Die> type = dwarf_->reference(entry, DW_AT_signature);
    const std::string_view name = type ? dwarf_->text(*type, DW_AT_name) : "";
    return name.empty() ? "{unnamed type}" : std::string(name);
}

std::span<const Dwarf_Die> FunctionEntries::branches_of(Dwarf_Die& parent, const void* end) {
    const auto [found, is_new] = branches_.try_emplace(parent.addr);
    Dwarf_Die child{};
    bool has_child = is_new && dwarf_child(&parent, &child) == 0;
    for (const void* last = parent.addr;
         has_child && child.addr > last && (end == nullptr || child.addr < end);
         has_child = dwarf_siblingof(&child, &child) == 0) {
        last = child.addr;
        if (is_scope(dwarf_tag(&child)) || dwarf_haschildren(&child) > 0) {
            found->second.push_back(child);
        }
    }
    return found->second;
}

// Entries have no link to their parent, so search down from the unit's root.
std::optional<Dwarf_Die> FunctionEntries::enclosing_scope(Dwarf_Die& entry) {
    Dwarf_Die above{};
    if (!is_scope(dwarf_tag(&entry)) || dwarf_diecu(&entry, &above, nullptr, nullptr) == nullptr) {
        return std::nullopt;
    }
    std::optional<Dwarf_Die> scope;
    const void* end = nullptr;
    for (unsigned depth = 0; depth < max_entry_depth; ++depth) {
        const std::span<const Dwarf_Die> branches = branches_of(above, end);
        const auto after = std::ranges::upper_bound(branches, entry.addr, {}, &Dwarf_Die::addr);
        if (after == branches.begin()) {
            break;
        }
        above = after[-1];
        if (above.addr == entry.addr) {
            return scope;
        }
        scope = is_scope(dwarf_tag(&above)) ? above : scope;
        end = after != branches.end() ? after->addr : end;
    }
    return std::nullopt;
}

}  // namespace op
