// The folder that oparchive fills, which mirrors the paths of what it holds.
//
// The paths come from a session and from debug data, which anyone can write. None of them leads out of the
// folder: steps upwards end at its top, and no link below it is followed. No file is ever replaced.
#pragma once

#include "libop/files/directory.h"

namespace op {

/// Opens the folder at `path` below `top`, creating what is missing.
[[nodiscard]] Directory make_folders(const Directory& top, std::string_view path);

/// Creates a file at `path` below `top`, which must be free.
void write_below(const Directory& top, std::string_view path, std::string_view content);

/// Copies the file with its time. False if something else is in the way; the same content is not.
[[nodiscard]] bool copy_below(const Directory& top, std::string_view path, int fd);

}  // namespace op
