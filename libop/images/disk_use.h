// How much room sessions take, as du counts it on a file system that does not compress.
#pragma once

#include "libop/base/file_stamp.h"
#include "libop/files/directory.h"
#include "libop/format/recording.h"

namespace op {

inline constexpr std::uint64_t disk_block = 4096;

constexpr std::uint64_t room_taken(std::uint64_t length) {
    return (length + disk_block - 1) / disk_block * disk_block;
}

/// The regular files directly in a folder, by name.
[[nodiscard]] std::vector<FileLength> files_in(const Directory& folder);

[[nodiscard]] std::uint64_t room_of(const std::vector<FileLength>& files);

/// Of a file, or of a folder with all that is in it. What is missing or cannot be read counts as nothing.
[[nodiscard]] std::uint64_t room_taken(const Directory& folder, const std::string& name);

}  // namespace op
