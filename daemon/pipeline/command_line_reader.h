// Command lines from /proc, for a driver that cannot capture them at the exec itself.
//
// The arguments are put in place a moment after the exec is reported, and are gone when the process is.
// So each is tried at once, and again at every later chance until its record comes up in order.
#pragma once

#include "daemon/records/records.h"

namespace op {

/// As in the journal, and cut to the same length as BPF and the module cut it. Empty if it cannot be read.
[[nodiscard]] std::string read_command_line(std::uint32_t pid);

class CommandLineReader {
public:
    void want(ExecBegan& exec);
    void try_reading();

private:
    std::vector<std::pair<std::uint32_t, std::weak_ptr<LateCommandLine>>> wanted_;
};

}  // namespace op
