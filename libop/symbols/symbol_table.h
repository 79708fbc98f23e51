// Finds the function at an address, in an ELF image, the kernel or generated code.
#pragma once

#include "libop/symbols/symbol.h"

#include <span>
#include <vector>

namespace op {

class SymbolTable {
public:
    SymbolTable() = default;
    /// `symbols` may be in any order. Those of size 0 are dropped. Of several at one address, the first is
    /// kept. One that overlaps the next is truncated.
    explicit SymbolTable(std::vector<Symbol> symbols);

    /// Null between symbols. The pointer lasts as long as the table.
    [[nodiscard]] const Symbol* find(ElfAddress address) const;

    /// Sorted, and never overlapping.
    [[nodiscard]] std::span<const Symbol> symbols() const { return symbols_; }

private:
    std::vector<Symbol> symbols_;
};

}  // namespace op
