#pragma once

#include "pp/annotate/annotate_options.h"
#include "pp/annotate/layout.h"

namespace op {

/// What opens a listing. In OProfile's layout, a comment that says how it was made.
[[nodiscard]] std::string banner(const Layout& layout, const AnnotateOptions& options,
                                 const Arguments& arguments);

}  // namespace op
