// Perf's numbering of the registers that a sample carries.
#pragma once

#include "daemon/records/record_cursor.h"
#include "daemon/records/stack_copy.h"

namespace op {

/// The registers that unwinding needs, as sample_regs_user. `machine` is the kernel's ELF machine.
[[nodiscard]] std::uint64_t perf_register_mask(unsigned machine);
[[nodiscard]] std::uint64_t perf_program_counter_mask(unsigned machine);

/// Takes the field of PERF_SAMPLE_REGS_USER: an ABI, and a word for each bit of `mask`. It sets the ABI and
/// the registers of `stack`. Those that the mask lacks stay 0.
void take_perf_registers(RecordCursor& fields, unsigned machine, std::uint64_t mask, StackCopy& stack);

}  // namespace op
