#include "libop/symbols/symbol_table.h"

#include "libop/elf/elf_range.h"

#include <algorithm>
#include <utility>

namespace op {

SymbolTable::SymbolTable(std::vector<Symbol> symbols) {
    // Sorting positions moves each name once, and keeps the given order among equal addresses.
    std::vector<std::pair<std::uint64_t, std::size_t>> order;
    order.reserve(symbols.size());
    for (std::size_t index = 0; index < symbols.size(); ++index) {
        if (symbols[index].size != 0) {
            order.emplace_back(symbols[index].start.value, index);
        }
    }
    std::ranges::stable_sort(order);

    symbols_.reserve(order.size());
    for (const auto& [start, index] : order) {
        if (!symbols_.empty()) {
            Symbol& previous = symbols_.back();
            if (previous.start.value == start) {
                continue;
            }
            previous.size = std::min(previous.size, start - previous.start.value);
        }
        symbols_.push_back(std::move(symbols[index]));
    }
}

const Symbol* SymbolTable::find(ElfAddress address) const {
    return find_covering(symbols(), address);
}

}  // namespace op
