#pragma once

#include "pp/annotate/annotate_options.h"
#include "pp/annotate/layout.h"

namespace op {

/// The header of a listing. In OProfile's layout, it is a comment that gives the command line.
[[nodiscard]] std::string banner(const Layout& layout, const AnnotateOptions& options,
                                 const Arguments& arguments);

}  // namespace op
