// The kernel functions that tell how a task went to sleep, and what woke it.
#pragma once

#include "libop/symbols/kallsyms.h"

#include <cstdint>
#include <vector>

namespace op {

enum class KernelRole : std::uint8_t {
    none,
    scheduler,
    wakeup,
    lock,
    fifo,
    timer,
    interrupt,
    softirq,
    network,
    loopback,
};

class KernelRoles {
public:
    KernelRoles() = default;
    explicit KernelRoles(const KernelUnit& kernel);

    /// True if the kernel's symbols are hidden.
    [[nodiscard]] bool empty() const { return functions_.empty(); }

    /// Of the function that a return address leads back into.
    [[nodiscard]] KernelRole of_caller(std::uint64_t address) const;

private:
    struct Function {
        RuntimeAddress start;
        RuntimeAddress end;
        KernelRole role = KernelRole::none;
    };

    std::vector<Function> functions_;  ///< In order of address.
};

}  // namespace op
