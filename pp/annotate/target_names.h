// Names for the addresses that instructions refer to.
#pragma once

#include "libop/symbols/demangle.h"
#include "libop/symbols/image_symbols.h"
#include "pp/annotate/layout.h"

#include <map>

namespace op {

class TargetNames {
public:
    TargetNames(ImageSymbols& symbols, Demangle demangling, const Layout& layout);

    /// "11e3 <heavy+0x3a>". Only the number if no function or variable covers it: the nearest would mislead.
    /// In the compact layout, "11e3 <+0x3a>" within the function that starts at `home`.
    [[nodiscard]] std::string describe(ElfAddress address, ElfAddress home);

private:
    ImageSymbols* symbols_;
    Demangle demangling_;
    const Layout* layout_;
    std::vector<Symbol> variables_;  ///< Sorted.
    std::map<const Symbol*, std::string> shown_;
};

}  // namespace op
