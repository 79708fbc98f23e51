// Reads another task's memory, and what depends on it. All of it may hang if the task is stuck.
#pragma once

#include "daemon/records/records.h"
#include "libop/base/address.h"
#include "libop/base/unique_fd.h"
#include "libop/elf/byte_cursor.h"

#include <cstdint>
#include <functional>
#include <string>

namespace op {

/// A process's memory, or a stand-in for it. What cannot be read is 0, or cut short.
struct ProcessMemory {
    std::function<std::string(std::uint64_t address, std::size_t size)> bytes;

    [[nodiscard]] std::uint64_t number(std::uint64_t address, std::size_t size = 8) const {
        return ByteCursor(bytes(address, size)).number(size);
    }
    /// Empty unless it ends within `max_size` bytes.
    [[nodiscard]] std::string c_string(std::uint64_t address, std::size_t max_size) const {
        return std::string(ByteCursor(bytes(address, max_size)).string());
    }
};

/// Its offsets are addresses. Either that thread or the process's first may have ended.
[[nodiscard]] UniqueFd open_task_memory(TaskRef task);

/// Fewer bytes, or none, where it cannot be read.
[[nodiscard]] std::string read_task_memory(TaskRef task, RuntimeAddress address, std::size_t size);

/// In the journal's form, and cut to the same length as BPF and the module cut it. Empty if unreadable.
[[nodiscard]] std::string read_task_command_line(std::uint32_t pid);

/// For a driver that does not see clone flags. As of now, so false if either has since exited or called exec;
/// also if the kernel will not say.
[[nodiscard]] bool kernel_shows_shared_memory(std::uint32_t creator_tid, std::uint32_t child_pid);

}  // namespace op
