// A profile's samples by source file and line.
#pragma once

#include "pp/profile/profile.h"
#include "pp/source/source_reader.h"
#include "pp/source/source_search.h"

#include <map>

namespace op {

struct LineSamples {
    Counts counts;                           ///< Empty if the line itself has no samples.
    std::map<FunctionId, Counts> functions;  ///< Totals of the functions that begin on this line.
};

struct SourceFile : FoundSource {
    std::string recorded_path;
    Counts total;
    std::map<std::uint32_t, LineSamples> lines;
    std::vector<SourceUse> uses;
};

/// The files that have samples, costliest first.
[[nodiscard]] std::vector<SourceFile> source_files(const Profile& profile, const SourceSearch& search);

/// Says on standard error how many samples have no line, and in which images. Throws if none has one.
void check_line_data(const Profile& profile);

}  // namespace op
