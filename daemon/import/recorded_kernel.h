// The kernel of a recording: where perf says that its code lay, with names only from the same build.
#pragma once

#include "daemon/import/kernel_symbols.h"
#include "daemon/kernel/kernel_space.h"

namespace op {

/// The image of the kernel itself lacks its table, which ImportKeeper adds. Adds to `warnings` if its names
/// rest on --trust-binaries.
[[nodiscard]] KernelSpace recorded_kernel(const PerfHeader& header, const Survey& survey,
                                          const RecordedMachine& machine, const BuildIdSearch& search,
                                          const KernelSymbols& symbols, std::vector<Warning>& warnings);

void apply(const KernelSymbol& symbol, KernelSpace& kernel);

}  // namespace op
