#pragma once

#include <cstdint>

namespace op {

struct KeepOptions {
    bool copy = true;  ///< If not, an image is only hashed, so that a report can recognise the file.
    std::uint64_t most_size = std::uint64_t{256} << 20U;

    friend bool operator==(const KeepOptions&, const KeepOptions&) = default;
};

}  // namespace op
