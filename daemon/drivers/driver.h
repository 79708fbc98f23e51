// Chooses and opens the best way to record that the kernel allows.
#pragma once

#include "daemon/lossless/ring_capacity.h"
#include "daemon/records/capture_options.h"
#include "daemon/records/record_source.h"
#include "daemon/records/target.h"
#include "daemon/system/waker.h"
#include "daemon/waits/wait_source.h"

namespace op {

struct DriverInfo {
    std::string name;
    std::string sample_source;
    bool nmi = false;
    std::string task_source;
    std::string wait_source;  ///< As in Recording.
    std::vector<EventInfo> events;
    std::vector<std::string> notices;  ///< Printed when recording starts.
    std::vector<Warning> warnings;     ///< Printed too, and stored for reports to show.

    /// Whether records have clone flags, exit statuses and the end of each exec. If so, the kernel also drops
    /// idle samples and those of tasks outside the family.
    [[nodiscard]] bool has_task_details() const { return task_source != "perf"; }

    /// Prints the notices and the warnings on standard error.
    void print_notices() const;
};

/// Tasks and mappings are reported from the start; sampling is off until asked for.
struct Driver {
    DriverInfo info;
    std::unique_ptr<Sampler> sampler;
    std::vector<std::unique_ptr<RecordSource>> change_sources;
    std::unique_ptr<WaitSource> waits;  ///< Null without --wall.
    RingCapacity capacity;
    /// Points to one of the sources. Null unless the target is a family that the kernel follows.
    KernelFamily* family = nullptr;
    std::vector<KernelPythons*> pythons;  ///< Likewise. Empty if samples cannot have Python's frames.
};

/// `target` and `waker` must outlive the driver. Throws with the cause and the cure.
[[nodiscard]] Driver open_driver(const CaptureOptions& options, const Target& target, const Waker& waker);

}  // namespace op
