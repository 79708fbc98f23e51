// An open recording of perf's: a file in either form, or the directory of `perf record --threads`.
#pragma once

#include "daemon/perf_data/perf_header.h"
#include "libop/base/unique_fd.h"

namespace op {

/// A run of records.
struct PerfPart {
    std::string name;  ///< For messages.
    UniqueFd file;
    std::uint64_t start = 0;
    std::uint64_t end = 0;
};

struct PerfFile {
    std::string name;
    PerfHeader header;  ///< In the pipe form it is empty, until the records have been added to it.
    std::vector<PerfPart> parts;
    std::uint64_t size = 0;
    Nanoseconds modified = 0;
    std::uint32_t owner = 0;
    bool is_cut = false;  ///< Perf did not finish it, or its end is missing.

    /// `input` is a regular file or a directory. Throws if its header cannot be read.
    [[nodiscard]] static PerfFile open(UniqueFd input, const std::string& name);
};

}  // namespace op
