#pragma once

#include "libop/base/quantity.h"

namespace op {

struct KeepOptions {
    bool copy = true;  ///< If not, an image is only hashed, so that a report can recognise the file.
    std::uint64_t max_size = 256 * mebibyte;

    friend bool operator==(const KeepOptions&, const KeepOptions&) = default;
};

}  // namespace op
