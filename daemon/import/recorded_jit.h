// The names of a recording's generated code, from the perf maps that its processes left in /tmp.
//
// Nothing ties such a file to a process but the pid in its name. So it must be on the same machine, belong to
// the user who recorded, and have been written at about that time.
#pragma once

#include "daemon/import/recorded_machine.h"
#include "daemon/jit/jit_source.h"

namespace op {

class RecordedJit {
public:
    /// `end` is on the pipeline's clock.
    RecordedJit(const RecordedMachine& machine, std::uint32_t user, Nanoseconds end)
        : machine_(&machine), user_(user), end_(end) {}

    /// See Host::read_jit(). All the names come at the first call.
    [[nodiscard]] JitUpdate read(const JitSource& source, const JitQuery& query);

private:
    void read_map(std::uint32_t pid, JitUpdate& update);
    [[nodiscard]] std::string why_not_its_map(int fd) const;

    const RecordedMachine* machine_;
    std::uint32_t user_;
    Nanoseconds end_;
    std::map<const JitSource*, JitUpdate> known_;  ///< Without their functions.
    std::size_t bytes_left_ = std::size_t{64} << 20U;
};

}  // namespace op
