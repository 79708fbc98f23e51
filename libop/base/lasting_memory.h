// A place apart for small entries that the recorder keeps long.
//
// Strewn over the heap among a storm of short-lived tasks, each would keep a page from being given back.
#pragma once

#include <memory_resource>

namespace op {

/// Any thread may use it, until the process ends.
[[nodiscard]] std::pmr::memory_resource* lasting_memory();

}  // namespace op
