// HotSpot 17 to 25. Its frames are in the copied stack, and its own tables say what they are.
#pragma once

#include "daemon/unwind/language_runtime.h"

namespace op {

[[nodiscard]] std::unique_ptr<RuntimeFinder> make_jvm_finder(Host& host);

}  // namespace op
