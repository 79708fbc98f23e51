// The stack fields of each driver's samples: requesting them, decoding them, and sizing buffers for them.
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

/// `number` is an OPKIN_ABI_, from this machine's kernel.
[[nodiscard]] UserAbi abi_in_record(unsigned number);

/// `record` starts with an opkin_stack_pages. Adds nothing if it is cut short.
void add_stack_pages(std::string_view record, StackInRing& stack);
/// Takes an opkin_python_stack. An empty `fields` adds nothing.
void take_python_stack(RecordCursor& fields, StackInRing& stack);

/// `record` is a whole opkin_sample. Empty if its fields overrun it.
[[nodiscard]] std::optional<StackInRing> decode_module_stack(std::string_view record, std::uint32_t window);

/// The peak rate of stack data: every CPU busy, and every sample copying its full `window` of bytes.
struct StackFlow {
    std::uint64_t samples_per_second = 0;  ///< On one CPU.
    std::uint32_t window = 0;
    std::size_t cpus = 1;

    [[nodiscard]] static StackFlow of(std::span<const PlannedEvent> events, std::uint32_t window);

    /// For about 128 ms of records, where each CPU has `rings_per_cpu` rings.
    [[nodiscard]] std::size_t ring_size(std::size_t rings_per_cpu = 1) const;
    /// A smaller ring would be full whenever the reader is woken.
    [[nodiscard]] std::size_t min_ring_size() const;
    [[nodiscard]] Nanoseconds time_to_fill(std::size_t ring_size) const;
    /// The memory budget for a StackStore.
    [[nodiscard]] std::size_t budget() const;
};

}  // namespace op
