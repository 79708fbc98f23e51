// Finds the described points around an instruction of compiled Java code, by following its jumps.
#pragma once

#include "daemon/runtimes/jvm/code_blob.h"

namespace op {

/// Each is an offset in CodeBlob::scope_data, or 0 if there is none.
struct NearSafepoints {
    std::uint32_t last = 0;
    std::uint32_t next = 0;
};

[[nodiscard]] NearSafepoints find_near_safepoints(const CodeBlob& blob, std::uint64_t address);

}  // namespace op
