// Measures disk usage, as du does on a file system without compression.
#pragma once

#include "libop/base/file_stamp.h"
#include "libop/files/directory.h"
#include "libop/format/recording.h"

namespace op {

inline constexpr std::uint64_t disk_block = 4096;

constexpr std::uint64_t disk_usage(std::uint64_t length) {
    return (length + disk_block - 1) / disk_block * disk_block;
}

/// The regular files directly in a directory, sorted by name.
[[nodiscard]] std::vector<FileLength> files_in(const Directory& dir);

[[nodiscard]] std::uint64_t total_disk_usage(const std::vector<FileLength>& files);

/// For a file, or a directory and all its contents. Anything missing or unreadable counts as 0.
[[nodiscard]] std::uint64_t disk_usage(const Directory& dir, const std::string& name);

}  // namespace op
