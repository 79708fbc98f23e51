#pragma once

#include "libop/base/address.h"

#include <cstdint>
#include <string>

namespace op {

/// A function and the bytes that it covers.
struct Symbol {
    ElfAddress start;
    std::uint64_t size = 0;
    std::string name;  ///< As the linker saw it: not demangled.

    friend bool operator==(const Symbol&, const Symbol&) = default;
};

}  // namespace op
