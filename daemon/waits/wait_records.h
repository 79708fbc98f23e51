// Decodes the records of module/bpf/waits.h.
#pragma once

#include "daemon/records/records.h"
#include "daemon/records/stack_store.h"

#include <optional>
#include <string_view>

namespace op {

struct WaitRecord {
    Sample sample;
    StackInRing stack;  ///< Its facts have the SchedEvent.
};

/// Empty if the record is cut short. The result points into `record`.
[[nodiscard]] std::optional<WaitRecord> decode_wait_record(std::string_view record,
                                                           std::uint32_t stack_window);

}  // namespace op
