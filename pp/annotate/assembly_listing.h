// The --assembly listing: chooses the functions to disassemble, and reports samples that cannot be shown.
#pragma once

#include "pp/annotate/annotate_options.h"
#include "pp/annotate/layout.h"

namespace op {

/// The listing in parts, costliest function first. Throws if there is nothing to show.
[[nodiscard]] std::vector<std::string> assembly_listing(Layout layout, const AnnotateOptions& options);

}  // namespace op
