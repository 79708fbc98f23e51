// The layout of annotated source, which is OProfile's.
#pragma once

#include "pp/annotate/annotate_options.h"
#include "pp/annotate/source_files.h"
#include "pp/report/output.h"

namespace op {

/// The comment that says how the listing was made.
[[nodiscard]] std::string banner(const Profile& profile, const AnnotateOptions& options,
                                 const Arguments& arguments);

/// The comment with the file's total, and the empty lines after it.
[[nodiscard]] std::string file_summary(const Profile& profile, const SourceFile& file);

/// Writes every line of the file behind its counts. Warns if it cannot be read, or seems to have changed.
void write_annotated_lines(const Profile& profile, const SourceFile& file, Output& output);

}  // namespace op
