// CPython 3.10 to 3.15. The kernel's side reads its frames at each sample; see module/opkin_python_walk.h.
#pragma once

#include "daemon/records/record_source.h"
#include "daemon/unwind/language_runtime.h"

namespace op {

[[nodiscard]] std::unique_ptr<RuntimeFinder> make_python_finder(Host& host, bool has_stacks,
                                                                std::vector<KernelPythons*> kernels);

}  // namespace op
