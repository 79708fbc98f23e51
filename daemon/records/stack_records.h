// Decodes the stacks in the module's and BPF's records.
#pragma once

#include "daemon/records/record_cursor.h"
#include "daemon/records/stack_store.h"

namespace op {

/// `number` is an OPKIN_ABI_, from this machine's kernel.
[[nodiscard]] UserAbi abi_in_record(unsigned number);

/// `record` starts with an opkin_stack_pages. Adds nothing if it is cut short.
void add_stack_pages(std::string_view record, StackInRing& stack);
/// Takes an opkin_python_stack. An empty `fields` adds nothing.
void take_python_stack(RecordCursor& fields, StackInRing& stack);

/// `record` is a whole opkin_sample. Empty if its fields overrun it.
[[nodiscard]] std::optional<StackInRing> decode_module_stack(std::string_view record, std::uint32_t window);

}  // namespace op
