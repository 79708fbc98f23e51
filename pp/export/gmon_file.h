// gprof's input, version 1, as <sys/gmon_out.h> lays it out.
#pragma once

#include "libop/base/address.h"

#include <map>
#include <string>

namespace op {

struct GmonProfile {
    unsigned address_size = 8;  ///< That of the image.
    std::map<ElfAddress, std::uint64_t> samples;
    std::map<std::pair<ElfAddress, ElfAddress>, std::uint64_t> arcs;  ///< By caller and callee.
};

/// gprof's finest resolution of addresses.
inline constexpr std::uint64_t gmon_bin_size = 2;

/// The unit is "samples", at a rate of 1. `profile` has at least one sample.
[[nodiscard]] std::string encode_gmon(const GmonProfile& profile);

}  // namespace op
