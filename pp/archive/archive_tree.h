// Writes files into an archive, under their original paths.
//
// The paths come from untrusted sessions and debug data. None may lead out of the archive: ".." stops at its
// top, and no symbolic link is followed. No file is ever replaced.
#pragma once

#include "libop/files/directory.h"

namespace op {

/// Opens the directory at `path` below `top`, creating what is missing.
[[nodiscard]] Directory make_directories(const Directory& top, std::string_view path);

/// Creates a file at `path` below `top`. Throws if it exists.
void write_below(const Directory& top, std::string_view path, std::string_view content);

/// Copies a file with its modification time. Returns false if something different is already at `path`.
[[nodiscard]] bool copy_below(const Directory& top, std::string_view path, int fd);

}  // namespace op
