// What --wall adds to either driver.
#pragma once

#include "daemon/records/record_source.h"

#include <cstdint>
#include <optional>

namespace op {

/// Read it after the sampler, whose samples it looks at. The calls below are for one thread, and may be made
/// while another reads.
class WaitSource : public RecordSource {
public:
    /// For a family, before start(): adds a process, and all that it starts from now on.
    virtual void follow(std::uint32_t pid) = 0;

    /// As KernelFamily::run_time(), if it has that anyway. It lacks the turns that are under way.
    [[nodiscard]] virtual std::optional<Nanoseconds> run_time() const { return std::nullopt; }

    /// Null if it cannot read Python's frames.
    [[nodiscard]] virtual KernelPythons* pythons() { return nullptr; }

    /// `since` is a moment ago.
    virtual void start(Nanoseconds since) = 0;
    virtual void stop() = 0;

    /// Reports each task's times, and each wait that is still open, up to `until`. The next audit() has the
    /// records. With `copies_again`, stacks that earlier sweeps sent are sent again. False if there was no
    /// room for all of them: take the records, and sweep again.
    [[nodiscard]] virtual bool sweep(Nanoseconds until, bool copies_again) = 0;
};

}  // namespace op
