// Decodes the task records of module/opkin_records.h, which BPF and the module both write.
#pragma once

#include "daemon/records/records.h"

#include <string_view>

namespace op {

/// Empty for a record of another kind.
[[nodiscard]] std::optional<Change> decode_task_record(std::string_view record);

}  // namespace op
