// The first bytes of perf's recordings, by which opimport tells them from its other input.
#pragma once

#include <string_view>

namespace op {

inline constexpr std::string_view perf_magic = "PERFILE2";
inline constexpr std::string_view swapped_perf_magic = "2ELIFREP";
inline constexpr std::string_view first_perf_magic = "PERFFILE";  ///< The layout is the same.

[[nodiscard]] inline bool is_perf_magic(std::string_view bytes) {
    return bytes == perf_magic || bytes == swapped_perf_magic || bytes == first_perf_magic;
}

}  // namespace op
