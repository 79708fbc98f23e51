// Reads and writes that retry until they are complete.
#pragma once

#include "libop/base/unique_fd.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace op {

inline constexpr std::size_t default_read_limit = std::size_t{256} << 20U;

/// Opens a regular file for reading. Anything else fails with EINVAL and is never opened, because opening a
/// FIFO can block and opening a device can have side effects. Sets errno on failure.
[[nodiscard]] UniqueFd open_regular_file(const std::string& path);

/// /proc/self/fd/FD, which reaches the file even after it is deleted.
[[nodiscard]] std::string descriptor_path(int fd);

/// Reads from the current position to the end. Sets errno on failure, to EFBIG if there is more than `limit`.
[[nodiscard]] std::optional<std::string> read_all(int fd, std::size_t limit = default_read_limit);

/// read_all() of a regular file, those in /proc and /sys included.
[[nodiscard]] std::optional<std::string> read_file(const std::string& path,
                                                   std::size_t limit = default_read_limit);

/// Reads up to `size` bytes. Returns fewer at the end of the file or on an error.
[[nodiscard]] std::string read_at(int fd, std::uint64_t offset, std::size_t size);

[[nodiscard]] std::optional<std::string> read_link(const std::string& path);

/// Throws on failure. `name` is the file's name for the message.
void write_all(int fd, std::string_view bytes, std::string_view name);

}  // namespace op
