#include "libop/symbols/symbol_table.h"

#include "libop/elf/elf_range.h"

#include <algorithm>
#include <utility>

namespace op {

SymbolTable::SymbolTable(std::vector<Symbol> symbols) : symbols_(std::move(symbols)) {
    std::erase_if(symbols_, [](const Symbol& symbol) { return symbol.size == 0; });
    if (!std::ranges::is_sorted(symbols_, {}, &Symbol::start)) {
        std::ranges::stable_sort(symbols_, {}, &Symbol::start);
    }
    symbols_.erase(std::ranges::unique(symbols_, {}, &Symbol::start).begin(), symbols_.end());
    for (std::size_t next = 1; next < symbols_.size(); ++next) {
        Symbol& symbol = symbols_[next - 1];
        symbol.size = std::min(symbol.size, symbols_[next].start - symbol.start);
    }
}

const Symbol* SymbolTable::find(ElfAddress address) const {
    return find_covering(symbols(), address);
}

}  // namespace op
