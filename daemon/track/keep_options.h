#pragma once

#include "libop/base/command_line.h"
#include "libop/base/content_hash.h"

namespace op {

struct KeepOptions {
    bool copy = true;  ///< If not, an image is only hashed, so that a report can recognise the file.
    std::uint64_t most_size = std::uint64_t{256} << 20U;

    friend bool operator==(const KeepOptions&, const KeepOptions&) = default;
};

/// From MiB to bytes.
inline std::uint64_t image_size_argument(std::string_view option, std::string_view value) {
    return number_argument(option, value, 0, most_hashed_size >> 20U) << 20U;
}

}  // namespace op
