#pragma once

#include "libop/dwarf/source_line.h"

#include <string>

namespace op {

/// One copy of a function's body inside another. A line that is not known has an empty file.
struct InlinedCall {
    /// The linkage name, not demangled. If there is none, the qualified name: `ns::Class::run`.
    std::string name;
    SourceLine call_site;    ///< In the function that holds the copy.
    SourceLine declaration;  ///< Where the inlined function is defined.

    friend bool operator==(const InlinedCall&, const InlinedCall&) = default;
};

}  // namespace op
