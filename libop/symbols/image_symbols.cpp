#include "libop/symbols/image_symbols.h"

#include "libop/dwarf/inline_index.h"
#include "libop/dwarf/line_index.h"
#include "libop/elf/byte_cursor.h"
#include "libop/elf/machine.h"
#include "libop/symbols/bounded_child.h"
#include "libop/symbols/elf_symbols.h"
#include "libop/symbols/folded_functions.h"
#include "libop/symbols/function_table.h"
#include "libop/symbols/shared_code.h"

#include <elf.h>
#include <fmt/format.h>

namespace op {
namespace {

bool is_gcc_clone(std::string_view name) {
    return name.find(".constprop.") != std::string_view::npos ||
           name.find(".isra.") != std::string_view::npos;
}

/// Local symbols are the first that stripping removes.
bool has_local_functions(const ElfFile& file) {
    return std::ranges::any_of(
        read_symbol_entries(file, file.find_section_of_type(SHT_SYMTAB)),
        [](const SymbolEntry& entry) { return entry.type == STT_FUNC && entry.binding == STB_LOCAL; });
}

/// PLT stubs have no symbols, even in a debug file.
bool may_have_symbol(const ElfFile& file, ElfAddress address) {
    return file.sections().empty() || std::ranges::any_of(file.sections(), [&](const ElfSection& section) {
               return (section.flags & SHF_EXECINSTR) != 0 && covers(section, address) &&
                      !section.name.starts_with(".plt") && section.name != ".iplt";
           });
}

bool is_small_dwarf(const ElfFile& file) {
    constexpr std::uint64_t max_size = std::uint64_t{64} << 20U;
    const ElfSection* info = file.find_debug_section(".debug_info");
    // Other sections are cheap to open, unless they are compressed.
    return info != nullptr && file.uncompressed_size(*info) <= max_size &&
           std::ranges::all_of(file.sections(), [&](const ElfSection& section) {
               return file.uncompressed_size(section) <= std::max(section.size, 2 * max_size);
           });
}

}  // namespace

struct ImageSymbols::DebugData {
    DebugData(const ElfFile& file, const DebugSearch& search)
        : dwarf(file, search), units(dwarf, file.code_ranges()) {}

    DwarfData dwarf;
    CompileUnits units;
    SourcePaths paths;
    LineIndex lines{units, paths};
    InlineIndex inlines{dwarf, units, paths};
    FoldedFunctions folded{dwarf, units, paths};
};

ImageSymbols::ImageSymbols(std::unique_ptr<ElfFile> image, DebugSearch search,
                           std::vector<Symbol> kept_debug_symbols)
    : image_(std::move(image)),
      search_(std::move(search)),
      kept_debug_symbols_(std::move(kept_debug_symbols)),
      go_table_(GoTable::read(*image_)) {}

ImageSymbols::ImageSymbols(ImageSymbols&& other) noexcept = default;
ImageSymbols::~ImageSymbols() = default;

std::optional<ElfAddress> ImageSymbols::address_of(FileOffset offset) const {
    return image_->address_of(offset);
}

const Symbol* ImageSymbols::function_at(ElfAddress address) {
    return function_table().find(address);
}

std::span<const Symbol> ImageSymbols::functions() {
    return function_table().symbols();
}

std::vector<std::string> ImageSymbols::aliases_of(const Symbol& function) {
    std::vector<std::string> aliases = function.aliases;
    if (go_table_at(function.start) != nullptr || !has_small_dwarf()) {
        return aliases;
    }
    if (aliases.empty() && is_gcc_clone(function.name)) {
        aliases = debug_data().folded.folded_candidates(function.start);
    } else if (!aliases.empty() && !may_fold_any_function(*image_) &&
               debug_data().folded.has_one_definition(function)) {
        aliases.clear();
    }
    for (auto [jump, end] = jumps_by_target().equal_range(function.start); jump != end; ++jump) {
        std::vector<std::string> names = jump->second->aliases;
        names.insert(names.begin(), jump->second->name);
        std::ranges::copy_if(names, std::back_inserter(aliases), [&](const std::string& name) {
            return debug_data().folded.is_folded_jump(name, function.start);
        });
    }
    return aliases;
}

std::vector<Symbol> ImageSymbols::functions_with_aliases(Nanoseconds cpu_time) {
    const std::span<const Symbol> plain = functions();
    if (!has_small_dwarf()) {
        return {};
    }
    // For each function that differs: its position, its aliases and an empty string, each ended by a NUL.
    const auto list_changes = [&] {
        std::string list;
        for (std::size_t i = 0; i < plain.size(); ++i) {
            if (const std::vector<std::string> aliases = aliases_of(plain[i]); aliases != plain[i].aliases) {
                list += fmt::format("{}{}", i, '\0');
                std::ranges::for_each(aliases, [&](const std::string& alias) { list += alias + '\0'; });
                list += '\0';
            }
        }
        return list;
    };
    const std::string changes = run_in_bounded_child(list_changes, cpu_time).value_or("");
    if (changes.empty()) {
        return {};
    }
    std::vector<Symbol> all(plain.begin(), plain.end());
    for (ByteCursor cursor(changes); !cursor.empty();) {
        std::vector<std::string>& aliases = all.at(std::stoul(std::string(cursor.string()))).aliases;
        aliases.clear();
        for (std::string_view alias = cursor.string(); !alias.empty(); alias = cursor.string()) {
            aliases.emplace_back(alias);
        }
    }
    return all;
}

// Large DWARF is skipped for aliases, so that a plain list of functions does not take seconds.
bool ImageSymbols::has_small_dwarf() {
    if (!has_small_dwarf_) {
        const ElfFile* file = file_with_dwarf();
        has_small_dwarf_ = file != nullptr && is_small_dwarf(*file);
    }
    return *has_small_dwarf_;
}

const std::multimap<ElfAddress, const Symbol*>& ImageSymbols::jumps_by_target() {
    constexpr std::uint64_t max_jump_size = 9;  // endbr64 and a near jump.
    if (jumps_by_target_) {
        return *jumps_by_target_;
    }
    auto& jumps = jumps_by_target_.emplace();
    for (const Symbol& function : functions()) {
        if (const auto target =
                function.size <= max_jump_size ? tail_jump_target(*image_, function.start) : std::nullopt) {
            jumps.emplace(*target, &function);
        }
    }
    return jumps;
}

const GoTable* ImageSymbols::go_table_at(ElfAddress address) {
    return go_table_ && go_table_->has_function_at(address) ? &*go_table_ : nullptr;
}

std::optional<SourceLine> ImageSymbols::line_at(ElfAddress address) {
    const GoTable* go = go_table_at(address);
    return go != nullptr ? go->line_at(address) : debug_data().lines.line_at(address);
}

std::optional<SourceLine> ImageSymbols::entry_line(const Symbol& function) {
    if (const GoTable* go = go_table_at(function.start)) {
        return go->entry_line(function.start);
    }
    auto& data = debug_data();
    // Newer clang gives such a function only its first instruction's line, which may be an inlined one.
    const std::optional<SourceLine> declaration = data.lines.has_opening_row(function.start)
                                                      ? std::nullopt
                                                      : data.inlines.declaration_at(function.start);
    return declaration ? declaration : data.lines.entry_line(function.start);
}

bool ImageSymbols::has_line_data() {
    return go_table_ || !debug_data().units.all().empty();
}

std::vector<InlinedCall> ImageSymbols::inlines_at(ElfAddress address) {
    if (const GoTable* go = go_table_at(address)) {
        return go->inlines_at(address);
    }
    asked_for_inlines_ = true;
    return debug_data().inlines.calls_at(address);
}

std::optional<std::string> ImageSymbols::source_checksum(const std::string& file) {
    return debug_data_ ? debug_data_->paths.checksum(file) : std::nullopt;
}

bool ImageSymbols::lacks_name_at(ElfAddress address) {
    const Symbol* function = function_at(address);
    if ((function != nullptr && !is_unnamed(*function)) || has_debug_symbols_ ||
        !may_have_symbol(*image_, address)) {
        return false;
    }
    if (!has_local_functions_) {
        has_local_functions_ = has_local_functions(*image_);
    }
    return !*has_local_functions_;
}

const ElfFile* ImageSymbols::file_with_dwarf() {
    const ElfFile* file = image_->has_dwarf() ? image_.get() : debug_file();
    return file != nullptr && file->has_dwarf() ? file : nullptr;
}

void ImageSymbols::search_again() {
    debug_data_.reset();
    has_small_dwarf_.reset();
    searched_ = false;
    if (!has_debug_symbols_) {
        jumps_by_target_.reset();
        functions_.reset();
    }
}

std::vector<std::string> ImageSymbols::missing_inline_files() const {
    if (!asked_for_inlines_ || !debug_data_) {
        return {};
    }
    return {debug_data_->dwarf.missing_files().begin(), debug_data_->dwarf.missing_files().end()};
}

std::vector<int> ImageSymbols::debug_fds() const {
    std::vector<int> fds;
    if (debug_file_ && !image_->has_dwarf()) {
        fds.push_back(debug_file_->fd());
    }
    if (debug_data_ && debug_data_->dwarf.alternate_file() != nullptr) {
        fds.push_back(debug_data_->dwarf.alternate_file()->fd());
    }
    return fds;
}

const ElfFile* ImageSymbols::debug_file() {
    if (!searched_) {
        searched_ = true;
        debug_file_ = find_debug_file(*image_, search_, &rejected_debug_file_);
    }
    return debug_file_.get();
}

const SymbolTable& ImageSymbols::function_table() {
    if (!functions_) {
        // Having a .symtab is not enough, as strip can leave a partial one.
        const bool is_stripped = !image_->has_dwarf() || image_->find_section_of_type(SHT_SYMTAB) == nullptr;
        std::vector<Symbol> debug_symbols = std::move(kept_debug_symbols_);
        if (debug_symbols.empty() && is_stripped && debug_file() != nullptr) {
            debug_symbols = read_function_symbols(*debug_file_);
        }
        has_debug_symbols_ = !debug_symbols.empty();
        return functions_.emplace(build_function_table(*image_, std::move(debug_symbols)));
    }
    return *functions_;
}

ImageSymbols::DebugData& ImageSymbols::debug_data() {
    if (!debug_data_) {
        const bool use_debug_file = !image_->has_dwarf() && debug_file() != nullptr;
        debug_data_ = std::make_unique<DebugData>(use_debug_file ? *debug_file_ : *image_, search_);
    }
    return *debug_data_;
}

}  // namespace op
