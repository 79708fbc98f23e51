// opannotate's two listings. Each begins with `heading`, and throws if there is nothing to show.
#pragma once

#include "pp/annotate/annotate_options.h"
#include "pp/annotate/layout.h"
#include "pp/output/output.h"

namespace op {

/// Source files with the samples of each line, costliest first. With --output-dir, `output` is not used.
void annotate_source(Layout layout, const AnnotateOptions& options, const std::string& heading,
                     Output& output);

/// Disassembled functions, costliest first.
void annotate_assembly(Layout layout, const AnnotateOptions& options, const std::string& heading,
                       Output& output);

}  // namespace op
