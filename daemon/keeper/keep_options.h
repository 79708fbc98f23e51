#pragma once

#include "libop/base/content_hash.h"
#include "libop/base/error.h"
#include "libop/base/quantity.h"

namespace op {

struct KeepOptions {
    bool copy = true;  ///< If not, an image is only hashed, so that a report can recognise the file.
    std::uint64_t max_size = std::uint64_t{256} << 20U;

    friend bool operator==(const KeepOptions&, const KeepOptions&) = default;
};

/// In bytes, from a whole number of MiB. A bare number is that of MiB.
inline std::uint64_t image_size_argument(std::string_view option, std::string_view value) {
    const std::optional<std::uint64_t> size = parse_size(value, mebibyte);
    if (!size || *size % mebibyte != 0 || *size > max_hashed_size) {
        throw Error("'" + std::string(value) + "' is not a valid value for " + std::string(option),
                    "Give a whole number of MiB from 0 to 4096, as in 256, 256M or 1G.");
    }
    return *size;
}

}  // namespace op
