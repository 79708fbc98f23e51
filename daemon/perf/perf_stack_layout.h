// The stack fields of perf's samples: requesting them, and decoding them.
#pragma once

#include "daemon/records/capture_options.h"
#include "daemon/records/record_cursor.h"
#include "daemon/records/stack_store.h"

#include <linux/perf_event.h>

namespace op {

/// What a perf event's samples carry.
struct PerfStackLayout {
    std::uint32_t window = 0;  ///< How many bytes of the user stack each sample copies.
    bool has_kernel_frames = false;
    std::uint16_t max_frames = 0;  ///< Of the kernel and the user together, the sampled address included.

    [[nodiscard]] static PerfStackLayout of(const PlannedEvent& event, std::uint32_t window);

    /// Sets the attributes that request these fields.
    void request_in(perf_event_attr& attributes) const;

    /// Takes the fields from the call chain to just before the cgroup. Empty if they overrun the record.
    [[nodiscard]] std::optional<StackInRing> take(RecordCursor& fields, RuntimeAddress sampled) const;

    [[nodiscard]] bool has_kernel_link() const { return has_kernel_frames && own_machine == EM_AARCH64; }
};

}  // namespace op
