// The cases in which a process's records do not say whose code an address holds, and its memory must.
//
// - A program may copy its own code onto anonymous huge pages. That is still its code.
// - mremap, which the kernel does not report, may put generated code where a closed library lay.
// - A library that is overwritten in place shows its new bytes through the old mapping.
#pragma once

#include "daemon/host/host.h"
#include "daemon/tasks/address_space.h"
#include "daemon/tasks/resolved_change.h"

namespace op {

/// Corrects `space` at an address that the sampled task was using, and returns the mapping there, or null.
[[nodiscard]] const Mapping* check_mapping(Host& host, AddressSpace& space, RuntimeAddress address,
                                           const Sample& sample, Upcoming upcoming);

}  // namespace op
