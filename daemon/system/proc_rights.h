// What a recorder without root cannot learn from /proc.
#pragma once

#include "libop/format/recording.h"

#include <vector>

namespace op {

/// For a recorder of the machine or a cgroup. Adds a warning if other users' mappings are hidden from it.
void warn_of_hidden_mappings(std::vector<Warning>& warnings);

}  // namespace op
