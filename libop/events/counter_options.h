// Chooses each hardware event's precision, and whether it counts in virtual machines that run here.
#pragma once

#include "libop/events/event_plan.h"

namespace op {

struct CounterUsage {
    bool with_stacks = false;
    bool per_task = false;
    bool is_user_only = false;  ///< Whatever the events ask for.
};

/// What the kernel says of the PMU and of KVM.
struct CounterFacts {
    /// `root` stands for /sys.
    [[nodiscard]] static CounterFacts read(const std::string& root = "/sys");

    std::uint32_t max_precision = 0;
    bool has_guests = false;
    /// KVM hands the PMU to its guests, and starts none while an event would count in them.
    bool is_mediated = false;
};

/// Tries each choice on the kernel. Returns what a reader of the profile must know.
std::vector<Warning> choose_counter_options(EventPlan& plan, CounterUsage usage);

}  // namespace op
