#pragma once

#include <string>

namespace op {

struct SourceLine {
    /// Lexically normal. Absolute, unless the compiler recorded a relative compile directory.
    std::string file;
    unsigned line = 0;  ///< 0 for code that the compiler ties to the file but to no line of it.

    friend bool operator==(const SourceLine&, const SourceLine&) = default;
};

}  // namespace op
