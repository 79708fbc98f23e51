// What the frames of a wait or a wake say about it.
#pragma once

#include "daemon/kernel/kernel_roles.h"
#include "daemon/records/sched_events.h"
#include "daemon/unwind/unwinder.h"

#include <span>
#include <string_view>

namespace op {

using KernelFrames = std::span<const std::uint64_t>;

/// Without the innermost frames: the tracing code's, and then those that have `role`.
[[nodiscard]] KernelFrames frames_outside(KernelRole role, KernelFrames frames, const KernelRoles& roles);

/// A wait for one of the kernel's own locks can come in any system call.
[[nodiscard]] WaitReason refine_reason(WaitReason reason, KernelFrames frames, const KernelRoles& roles);
[[nodiscard]] WaitReason refine_reason(WaitReason reason, std::span<const UserFrame> frames);

/// An interrupt's wakes are not those of the task that it interrupted.
[[nodiscard]] WakerKind waker_kind(const Wakeup& wakeup, KernelFrames frames, const KernelRoles& roles);

/// The index of the frame that asked for a wait: the innermost outside the system's libraries. `frames` is
/// not empty.
[[nodiscard]] std::size_t asking_frame(std::span<const UserFrame> frames, std::string_view executable);

}  // namespace op
