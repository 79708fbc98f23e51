#include "daemon/kernel/kernel_roles.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace op {
namespace {

struct NamedRole {
    std::string_view name;  ///< A final star stands for any ending.
    KernelRole role;
};

constexpr auto named_roles = std::to_array<NamedRole>({
    {"__schedule", KernelRole::scheduler},
    {"__switch_to", KernelRole::scheduler},
    {"schedule", KernelRole::scheduler},
    {"schedule_tail", KernelRole::scheduler},
    {"finish_task_switch", KernelRole::scheduler},
    {"preempt_schedule*", KernelRole::scheduler},
    {"try_to_wake_up", KernelRole::wakeup},
    {"__mutex_lock*", KernelRole::lock},
    {"mutex_lock*", KernelRole::lock},
    {"rwsem_down_*", KernelRole::lock},
    {"rt_mutex_*", KernelRole::lock},
    {"percpu_rwsem_wait", KernelRole::lock},
    {"fifo_open", KernelRole::fifo},
    {"__hrtimer_run_queues", KernelRole::timer},
    {"hrtimer_interrupt", KernelRole::timer},
    {"call_timer_fn", KernelRole::timer},
    {"run_timer_softirq", KernelRole::timer},
    {"asm_common_interrupt", KernelRole::interrupt},
    {"asm_sysvec_*", KernelRole::interrupt},
    {"common_interrupt", KernelRole::interrupt},
    {"sysvec_*", KernelRole::interrupt},
    {"fred_extint", KernelRole::interrupt},
    {"el0_interrupt", KernelRole::interrupt},
    {"el1_interrupt", KernelRole::interrupt},
    {"el0t_64_irq*", KernelRole::interrupt},
    {"el1h_64_irq*", KernelRole::interrupt},
    {"gic_handle_irq", KernelRole::interrupt},
    {"handle_softirqs", KernelRole::softirq},
    {"__do_softirq", KernelRole::softirq},
    {"net_rx_action", KernelRole::network},
    {"process_backlog", KernelRole::loopback},
});

}  // namespace

KernelRoles::KernelRoles(const KernelUnit& kernel) {
    for (const Symbol& symbol : kernel.symbols) {
        // The compiler adds endings such as ".isra.0".
        const std::string_view name = std::string_view(symbol.name).substr(0, symbol.name.find('.'));
        const auto* found = std::ranges::find_if(named_roles, [&](const NamedRole& known) {
            return known.name.ends_with('*') ? name.starts_with(known.name.substr(0, known.name.size() - 1))
                                             : name == known.name;
        });
        if (found != named_roles.end()) {
            const RuntimeAddress start = kernel.base + symbol.start.value;
            functions_.push_back({start, start + symbol.size, found->role});
        }
    }
}

KernelRole KernelRoles::of_caller(std::uint64_t address) const {
    const RuntimeAddress call{address - 1};
    const auto function = std::ranges::upper_bound(functions_, call, {}, &Function::end);
    return function != functions_.end() && function->start <= call ? function->role : KernelRole::none;
}

}  // namespace op
