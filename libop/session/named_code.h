// Code that was named on the host that ran it, for a reader that has no copy of its image.
#pragma once

#include "libop/dwarf/inlined_call.h"
#include "libop/symbols/symbol.h"

#include <deque>

namespace op {

struct NamedFunction : Symbol {
    SourceLine entry;
    const NamedFunction* whole = nullptr;  ///< For `f.cold`, this is `f`.
};

/// One line of a function, with what was inlined there.
struct NamedPosition {
    const NamedFunction* function = nullptr;  ///< Null if unknown.
    SourceLine line;
    std::vector<InlinedCall> inlined;  ///< Innermost first.
};

struct NamedCode {
    std::deque<NamedFunction> functions;
    std::vector<NamedPosition> positions;
    std::string problem_code;  ///< This and the next: the host's warning about these names, if it had one.
    std::string problem;
};

}  // namespace op
