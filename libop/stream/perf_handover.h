// How opimport hands a recording of perf's to the recorder's pipeline, which it cannot link.
//
// It execs oprofiled under another name, with the recording as standard input. The magic number has been read
// from that, and is among the arguments.
#pragma once

#include "libop/base/tool.h"
#include "libop/images/image_search.h"

namespace op {

inline constexpr std::string_view perf_importer_name = "opimport-perf";

struct PerfImportRequest {
    std::string session_dir;
    std::string session;
    ImageSearch search;
    bool by_cpu = false;
    std::string input_name;
    std::string magic;  ///< Empty for a directory.

    [[nodiscard]] Arguments to_arguments() const;
    /// Throws unless they are from to_arguments().
    [[nodiscard]] static PerfImportRequest from_arguments(const Arguments& arguments);
};

}  // namespace op
