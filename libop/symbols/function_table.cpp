#include "libop/symbols/function_table.h"

#include "libop/elf/eh_frame.h"
#include "libop/elf/machine.h"
#include "libop/elf/mini_debug_info.h"
#include "libop/elf/plt.h"
#include "libop/go/go_table.h"
#include "libop/symbols/elf_symbols.h"
#include "libop/symbols/python_builtins.h"

#include <elf.h>
#include <fmt/format.h>

#include <iterator>
#include <map>

namespace op {
namespace {

/// Merges two sorted lists. At equal addresses, `preferred` comes first.
std::vector<Symbol> interleave(std::vector<Symbol> preferred, std::vector<Symbol> others) {
    std::vector<Symbol> all;
    all.reserve(preferred.size() + others.size());
    std::merge(std::move_iterator(preferred.begin()), std::move_iterator(preferred.end()),
               std::move_iterator(others.begin()), std::move_iterator(others.end()), std::back_inserter(all),
               [](const Symbol& left, const Symbol& right) { return left.start < right.start; });
    return all;
}

/// The result is sorted, with one symbol for each address.
std::vector<Symbol> merge_names(std::vector<Symbol> preferred, std::vector<Symbol> others) {
    if (preferred.empty()) {
        return others;
    }
    if (!std::ranges::is_sorted(preferred, {}, &Symbol::start)) {  // A stored table may be unsorted.
        std::ranges::stable_sort(preferred, {}, &Symbol::start);
    }
    preferred = interleave(std::move(preferred), std::move(others));
    const auto repeats = std::ranges::unique(preferred, {}, &Symbol::start);
    preferred.erase(repeats.begin(), repeats.end());
    return preferred;
}

/// The debug file's name for an address wins, because that file has more aliases to choose from.
std::vector<Symbol> named_functions(const ElfFile& image, std::vector<Symbol> debug_symbols) {
    const std::unique_ptr<ElfFile> mini = debug_symbols.empty() ? open_mini_debug_info(image) : nullptr;
    std::vector<Symbol> symbols =
        merge_names(std::move(debug_symbols), read_function_symbols(image, mini.get()));
    // Go's own names are the same whether or not the file is stripped, and are those of its profiler.
    std::vector<Symbol> go_functions;
    if (const std::optional<GoTable> table = GoTable::read(image)) {
        for (const GoFunction& function : table->functions()) {
            if (!function.frame_sizes.bytes.empty()) {
                go_functions.push_back({function.start, function.size, std::string(function.name)});
            }
        }
    }
    return merge_names(std::move(go_functions), std::move(symbols));
}

/// gcc splits `f.cold` and `f.part.0` off a function after folding, and names them after only one of its
/// names. This gives them the other names as aliases.
void add_split_part_aliases(std::vector<Symbol>& named) {
    std::map<std::string_view, const Symbol*> shared;
    for (const Symbol& symbol : named) {
        for (const std::string& alias : symbol.aliases) {
            shared.emplace(symbol.name, &symbol);
            shared.emplace(alias, &symbol);
        }
    }
    if (shared.empty()) {
        return;
    }
    for (Symbol& part : named) {
        const std::string_view name = part.name;
        const std::size_t suffix = std::min(name.find(".cold"), name.find(".part."));
        if (suffix == std::string_view::npos || !part.aliases.empty()) {
            continue;
        }
        if (const auto whole = shared.find(name.substr(0, suffix)); whole != shared.end()) {
            for (const std::string& alias : whole->second->aliases) {
                part.aliases.push_back(fmt::format(
                    "{}{}", alias == whole->first ? whole->second->name : alias, name.substr(suffix)));
            }
        }
    }
}

/// The size to assume for a symbol that has none. SymbolTable later cuts it at the next symbol.
std::uint64_t assumed_size(ElfAddress start, std::span<const ElfRange> frames, bool all_are_named) {
    if (const ElfRange* frame = find_covering(frames, start)) {
        return frame->size - (start - frame->start);
    }
    if (!all_are_named) {
        // Any byte after its first may belong to a function whose name was stripped.
        return 1;
    }
    const auto next_frame = std::ranges::upper_bound(frames, start, {}, &ElfRange::start);
    return next_frame == frames.end() ? UINT64_MAX : next_frame->start - start;
}

/// Gives every function a size that stays within its section, and drops labels inside functions.
void fill_in_sizes(std::vector<Symbol>& sorted, const ElfFile& image, std::span<const ElfRange> frames,
                   bool all_are_named) {
    const std::vector<ElfRange> code = image.code_ranges();
    ElfRange last_sized;
    for (Symbol& symbol : sorted) {
        if (symbol.size != 0) {
            last_sized = {symbol.start, symbol.size};
        } else if (!covers(last_sized, symbol.start)) {
            symbol.size = assumed_size(symbol.start, frames, all_are_named);
        }
        const auto* section = find_covering<ElfRange>(code, symbol.start);
        symbol.size =
            section == nullptr ? 0 : std::min(symbol.size, section->size - (symbol.start - section->start));
    }
    std::erase_if(sorted, [](const Symbol& symbol) { return symbol.size == 0; });
}

Symbol unnamed_function(const ElfRange& range) {
    return {range.start, range.size, fmt::format("sub_{:x}", range.start.value)};
}

std::string_view name_starting_at(ElfAddress address, std::span<const Symbol> named) {
    const Symbol* symbol = find_covering(named, address);
    return symbol != nullptr && symbol->start == address ? symbol->name : std::string_view{};
}

std::string_view stub_target(const PltStub& stub, std::span<const Symbol> named) {
    if (!stub.resolver) {
        return stub.target;
    }
    const std::string_view resolver = name_starting_at(*stub.resolver, named);
    if (resolver.ends_with(resolver_suffix)) {
        return resolver.substr(0, resolver.size() - resolver_suffix.size());
    }
    // If a program takes an IFUNC's address, lld moves the symbol from the resolver to the stub.
    // mold gives the stub a symbol of its own, such as `memcpy$pltgot`.
    const std::string_view own = name_starting_at(stub.range.start, named);
    return own.substr(0, own.rfind("$plt"));
}

std::vector<Symbol> plt_symbols(const ElfFile& image, std::span<const Symbol> named) {
    std::vector<Symbol> symbols;
    for (const PltStub& stub : read_plt_stubs(image)) {
        const std::string_view target = stub_target(stub, named);
        symbols.push_back(target.empty()
                              ? unnamed_function(stub.range)
                              : Symbol{stub.range.start, stub.range.size, fmt::format("{}@plt", target)});
    }
    return symbols;
}

std::vector<Symbol> unnamed_functions(std::span<const ElfRange> frames, std::span<const Symbol> named) {
    std::vector<Symbol> symbols;
    symbols.reserve(frames.size());
    auto after = named.begin();  // Both are sorted.
    for (const ElfRange& frame : frames) {
        after =
            std::find_if(after, named.end(), [&](const Symbol& next) { return next.start > frame.start; });
        if (after == named.begin() || !covers(after[-1], frame.start)) {
            symbols.push_back(unnamed_function(frame));
        }
    }
    return symbols;
}

bool is_vdso(const ElfFile& image) {
    const std::string name = image.shared_object_name();
    return name == "linux-vdso.so.1" || name == "linux-gate.so.1";
}

/// The vdso is stripped, and its entry points are often a single jump to the real code. Name that code after
/// the entry point, unless several entry points share it.
void name_vdso_functions(const ElfFile& image, std::vector<Symbol>& named, std::vector<Symbol>& unnamed) {
    constexpr std::string_view prefix = "__vdso_";
    std::multimap<ElfAddress, std::string> jumps_to;
    for (Symbol& symbol : named) {
        if (symbol.name.starts_with(prefix)) {
            symbol.name.erase(0, prefix.size());
        }
        if (const auto target = tail_jump_target(image, symbol.start)) {
            jumps_to.emplace(*target, symbol.name);
        }
    }
    for (Symbol& symbol : unnamed) {
        if (jumps_to.count(symbol.start) == 1) {
            symbol.name = jumps_to.find(symbol.start)->second;
        }
    }
}

void name_python_builtins(const ElfFile& image, std::span<const ElfRange> frames,
                          std::span<const Symbol> named, std::vector<Symbol>& unnamed) {
    if (std::ranges::none_of(named, [](const Symbol& function) {
            return function.name == "PyEval_EvalCode" || function.name.starts_with("PyInit_");
        })) {
        return;
    }
    for (Symbol& builtin : find_python_builtins(image, frames)) {
        const auto found = std::ranges::lower_bound(unnamed, builtin.start, {}, &Symbol::start);
        if (found != unnamed.end() && found->start == builtin.start) {
            *found = std::move(builtin);
        }
    }
}

}  // namespace

bool is_unnamed(const Symbol& function) {
    return function.name.starts_with("sub_") && function.name == unnamed_function({function.start}).name;
}

SymbolTable build_function_table(const ElfFile& image, std::vector<Symbol> debug_symbols) {
    const bool all_are_named = !debug_symbols.empty() || image.find_section_of_type(SHT_SYMTAB) != nullptr;
    const std::vector<ElfRange> frames = read_frame_ranges(image);

    std::vector<Symbol> named = named_functions(image, std::move(debug_symbols));
    fill_in_sizes(named, image, frames, all_are_named);
    add_split_part_aliases(named);
    std::vector<Symbol> unnamed = unnamed_functions(frames, named);
    if (is_vdso(image)) {
        name_vdso_functions(image, named, unnamed);
    } else if (!all_are_named) {
        name_python_builtins(image, frames, named, unnamed);
    }

    std::vector<Symbol> stubs = plt_symbols(image, named);
    // Named and unnamed functions never share an address, so only the stubs need precedence.
    return SymbolTable(interleave(interleave(std::move(stubs), std::move(unnamed)), std::move(named)));
}

}  // namespace op
