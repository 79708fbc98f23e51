// Loads the BPF programs, which report clone, fork, vfork, exec and exit and filter samples; and reads their
// ring.
#pragma once

#include "daemon/records/capture_options.h"
#include "daemon/records/record_source.h"
#include "daemon/records/target.h"
#include "daemon/system/waker.h"

namespace op {

struct LoadedBpf {
    std::unique_ptr<RecordSource> tasks;  ///< Owns the others.
    KernelFamily* family = nullptr;       ///< Null unless the target is a family.
    int sample_filter = -1;               ///< For the sampling events. -1 if they need none.
    int part_output = -1;                 ///< With stacks: the map for SampleParts.
    KernelPythons* pythons = nullptr;     ///< Null without stacks, or before Linux 5.17.
    int unwanted_map = -1;  ///< By event and CPU, the weight of the samples that the filter has dropped.
};

/// Throws if BPF cannot be used, with a message that fits inside a sentence.
[[nodiscard]] LoadedBpf load_bpf(const Target& target, const CaptureOptions& options, const Waker& waker);

}  // namespace op
