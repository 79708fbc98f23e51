// The DWARF expressions of unwind tables: PLT stubs, signal frames and realigned stacks need them.
#pragma once

#include "daemon/unwind/architecture.h"
#include "daemon/unwind/stack_memory.h"

#include <string_view>

namespace op {

struct ExpressionResult {
    std::optional<std::uint64_t> value;
    std::optional<std::uint64_t> unreadable;  ///< The address, if that is why there is no value.
};

/// `first` starts on the expression's stack, if given.
[[nodiscard]] ExpressionResult evaluate_expression(std::string_view expression,
                                                   const Architecture& architecture,
                                                   const UserRegisters& registers, const StackMemory& memory,
                                                   std::optional<std::uint64_t> first);

}  // namespace op
