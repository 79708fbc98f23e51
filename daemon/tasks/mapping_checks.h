// The cases in which a process's records do not say whose code an address holds, and its memory must.
//
// A program may copy its own code onto anonymous huge pages: that is still its code. And mremap, which
// the kernel does not report, may put generated code where a closed library lay: that is not the library.
// Nor is a library that was overwritten in place, whose new bytes show through the old mapping.
#pragma once

#include "daemon/pipeline/record_order.h"
#include "daemon/tasks/address_space.h"

namespace op {

/// Corrects `space` where the sample's address is concerned, and returns the mapping there, or null.
[[nodiscard]] const Mapping* find_true_mapping(AddressSpace& space, const Sample& sample, Upcoming upcoming);

}  // namespace op
