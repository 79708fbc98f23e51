// Real samples to replay: those of a command, which is run and sampled first.
#pragma once

#include "daemon/records/records.h"
#include "libop/base/tool.h"

namespace op::bench {

struct Moment {
    UserRegisters registers{};
    std::string stack;  ///< From the stack pointer up.
};

struct SampledProcess {
    std::vector<Moment> moments;       ///< In user space, oldest first.
    std::vector<CodeMapped> mappings;  ///< Of files. The program's is first.
};

/// Runs `command` to its end. Its child processes are left out.
[[nodiscard]] SampledProcess sample_command(const Arguments& command, bool stacks);

}  // namespace op::bench
