#pragma once

#include "libop/base/address.h"

#include <cstdint>
#include <string>
#include <vector>

namespace op {

/// A function and the bytes that it covers.
struct Symbol {
    ElfAddress start;
    std::uint64_t size = 0;
    std::string name;                  ///< Not demangled.
    std::vector<std::string> aliases;  ///< Other functions that were folded into the same code.

    friend bool operator==(const Symbol&, const Symbol&) = default;
};

}  // namespace op
