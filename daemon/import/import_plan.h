// What the session will have of a recording of perf's, and what it must go without.
#pragma once

#include "daemon/import/recorded_machine.h"

namespace op {

struct ImportPlan {
    Recording recording;
    /// For each event of the file, its index in the recording. Those without samples have none.
    std::vector<std::optional<std::uint8_t>> events;
    std::vector<Warning> warnings;
};

/// Throws if there is nothing to import.
[[nodiscard]] ImportPlan plan_import(const PerfFile& file, const Survey& survey,
                                     const RecordedMachine& machine, bool by_cpu);

}  // namespace op
