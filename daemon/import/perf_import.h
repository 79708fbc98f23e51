// Makes a session of a recording of perf's.
//
//     survey -> plan -> replay -> the recorder's pipeline, with a RecordedHost  -> session
#pragma once

#include "daemon/import/build_id_search.h"
#include "daemon/perf_data/perf_file.h"
#include "libop/images/image_sink.h"
#include "libop/writer/block_sink.h"

namespace op {

struct ImportedPerfData {
    std::uint64_t samples = 0;
    std::uint64_t lost = 0;
    std::size_t images = 0;
    std::size_t found_images = 0;
    std::vector<Warning> warnings;  ///< They are also stored in the session.
};

/// Throws if it has no samples, is past a limit, or a write fails.
[[nodiscard]] ImportedPerfData import_perf_data(PerfFile file, const BuildIdSearch& search, bool by_cpu,
                                                const std::shared_ptr<BlockSink>& session,
                                                std::shared_ptr<const ImageSink> images);

}  // namespace op
