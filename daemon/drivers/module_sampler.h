// The module driver's samples and task records, from /dev/opkin.
#pragma once

#include "daemon/perf/ring_reader.h"
#include "daemon/records/capture_options.h"
#include "daemon/records/record_source.h"
#include "daemon/records/stack_store.h"
#include "daemon/records/target.h"
#include "daemon/system/mapped_memory.h"
#include "daemon/system/waker.h"
#include "module/opkin_device.h"
#include "module/opkin_records.h"

#include <map>

namespace op {

/// Throws for an event that only the perf driver can express.
void check_module_can_sample(const PlannedEvent& event);

/// Empty unless it would sample badly.
[[nodiscard]] std::string_view why_hpet_is_unfit(std::span<const PlannedEvent> events);

class ModuleSampler : public Sampler, public KernelFamily, public KernelPythons {
public:
    /// The module must be loaded. Throws if it is busy, or refuses the configuration.
    ModuleSampler(const CaptureOptions& options, const std::vector<PlannedEvent>& events,
                  const Target& target, const Waker& waker);

    [[nodiscard]] std::size_t ring_size() const { return ring_size_; }
    [[nodiscard]] bool has_more_stack() const {
        return stack_window_ != 0 && ring_size_ >= OPKIN_MIN_MORE_STACK_RING_SIZE;
    }
    [[nodiscard]] bool pmu_is_nmi() const;
    [[nodiscard]] bool uses_hpet() const { return uses_hpet_; }
    /// Empty unless the HPET was tried by default, and did not work.
    [[nodiscard]] const std::string& why_not_hpet() const { return why_not_hpet_; }

    void read(RecordBatch& batch) override;
    void audit(RecordBatch& batch) override;
    void set_sampling(bool on) override;
    [[nodiscard]] std::vector<EventTotal> totals() const override { return totals_; }
    [[nodiscard]] StackStore& stack_store() override { return stacks_; }
    [[nodiscard]] bool is_blocked() const override;
    void follow(std::uint32_t pid) override;
    [[nodiscard]] Nanoseconds run_time() const override;
    void watch(std::uint64_t program, const opkin_python& python) override;
    void forget_code() override;

private:
    struct Ring {
        MappedMemory memory;
        RingReader<opkin_header> reader;
    };

    void configure(const CaptureOptions& options, const std::vector<PlannedEvent>& events,
                   const Target& target);
    void read_sample(std::string_view record, RecordBatch& batch);
    [[nodiscard]] opkin_status read_status() const;
    /// Returns the errno of a ring that exists and could not be mapped, or 0.
    int map_new_rings(const opkin_status& status);

    UniqueFd device_;
    std::uint32_t stack_window_;
    std::size_t ring_size_;
    StackStore stacks_;
    bool uses_hpet_ = false;
    std::string why_not_hpet_;
    std::map<std::uint32_t, Ring> rings_;
    opkin_status reported_{};
    Nanoseconds checked_until_ = 0;  ///< Any loss of task records before this time has been reported.
    std::vector<EventTotal> totals_;
};

}  // namespace op
