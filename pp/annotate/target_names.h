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

    /// Returns "11e3 <heavy+0x3a>", or only the address if no symbol covers it: the nearest one would
    /// mislead. The compact layout has "11e3 <+0x3a>" within the function that starts at `function_start`.
    [[nodiscard]] std::string describe(ElfAddress address, ElfAddress function_start);

private:
    ImageSymbols* symbols_;
    Demangle demangling_;
    const Layout* layout_;
    std::vector<Symbol> variables_;  ///< Sorted.
    std::map<const Symbol*, std::string> shown_;
};

}  // namespace op
