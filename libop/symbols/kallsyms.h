// Reads the kernel's functions from the text of /proc/kallsyms, which gives no sizes.
#pragma once

#include "libop/symbols/symbol.h"

#include <string_view>
#include <vector>

namespace op {

struct KernelRange {
    RuntimeAddress start;
    RuntimeAddress end;
};

/// The kernel itself, or one module.
struct KernelUnit {
    std::string module;  ///< Empty for the kernel itself.
    RuntimeAddress base;
    std::vector<KernelRange> ranges;
    std::vector<Symbol> symbols;  ///< Addresses are relative to `base`.
    KernelRange traps;            ///< Where system calls and interrupts enter the kernel.
    std::vector<KernelRange> task_starts;
};

/// `modules` is the text of /proc/modules, which bounds each module's last function. Code that is in no
/// module, such as BPF programs, is left out. Empty if the addresses are hidden.
[[nodiscard]] std::vector<KernelUnit> parse_kallsyms(std::string_view kallsyms, std::string_view modules);

}  // namespace op
