// Whole reads and writes on descriptors and paths.
#pragma once

#include "libop/base/unique_fd.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace op {

inline constexpr std::size_t default_read_limit = std::size_t{256} << 20U;

/// Opens a regular file for reading. Anything else is refused with EINVAL without being opened, so a
/// FIFO cannot block and a device cannot act. On failure the result is empty and errno says why.
[[nodiscard]] UniqueFd open_regular_file(const std::string& path);

/// A path that reaches the file behind `fd`, even once it is deleted.
[[nodiscard]] std::string descriptor_path(int fd);

/// From the current position to the end. On failure errno says why: EFBIG past `limit`.
[[nodiscard]] std::optional<std::string> read_all(int fd, std::size_t limit = default_read_limit);

/// read_all() of a regular file, those in /proc and /sys included.
[[nodiscard]] std::optional<std::string> read_file(const std::string& path,
                                                   std::size_t limit = default_read_limit);

/// Up to `size` bytes: fewer at the end of the file or on an error.
[[nodiscard]] std::string read_at(int fd, std::uint64_t offset, std::size_t size);

[[nodiscard]] std::optional<std::string> read_link(const std::string& path);

/// Throws, calling the file `name`.
void write_all(int fd, std::string_view bytes, std::string_view name);

}  // namespace op
