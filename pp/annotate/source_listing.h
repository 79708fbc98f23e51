// Source files with the samples of each line.
#pragma once

#include "pp/annotate/layout.h"
#include "pp/annotate/source_files.h"

namespace op {

/// The file's name and total.
[[nodiscard]] std::string file_summary(const Layout& layout, const SourceFile& file);

/// The file's lines, each after its counts. Warns if the file cannot be read, or seems to have changed.
[[nodiscard]] std::string annotated_lines(const Layout& layout, const SourceFile& file);

}  // namespace op
