// Checks what --wall measured against the scheduler's own figures, and its samples against what it measured.
#pragma once

#include "libop/session/session.h"

#include <optional>
#include <span>

namespace op {

struct WaitAccounts {
    TaskTimes measured;                ///< At every context switch.
    std::optional<TaskTimes> kernels;  ///< The scheduler keeps no blocked time. Empty without BPF.
    std::optional<TaskTimes> sampled;  ///< Of the waits. Likewise.
};

/// Empty if none of the recordings used --wall. Their samples must have been read.
[[nodiscard]] std::optional<WaitAccounts> wait_accounts_of(std::span<const StoredRecording> recordings);

/// A warning if the figures differ by more than chance or a context switch's own cost explains.
[[nodiscard]] std::optional<Warning> check_wait_accounts(std::span<const StoredRecording> recordings);

}  // namespace op
