// Which function covers an address: for an ELF image, the kernel or generated code alike.
#pragma once

#include "libop/symbols/symbol.h"

#include <span>
#include <vector>

namespace op {

class SymbolTable {
public:
    SymbolTable() = default;
    /// Takes them in any order. A symbol without a size covers nothing and is dropped. Of several that
    /// start at one address, the first is kept. One that reaches into the next is cut short there.
    explicit SymbolTable(std::vector<Symbol> symbols);

    /// Null between symbols. The pointer lasts as long as the table.
    [[nodiscard]] const Symbol* find(ElfAddress address) const;

    /// Sorted, and never overlapping.
    [[nodiscard]] std::span<const Symbol> symbols() const { return symbols_; }

private:
    std::vector<Symbol> symbols_;
};

}  // namespace op
