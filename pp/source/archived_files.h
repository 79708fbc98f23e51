// Records which files in an archive may be read for which image. doc/format.md has the layout.
//
// Copies lose their owners and modes, so the usual permission checks cannot be repeated. Instead, oparchive
// records the images for which each file passed them.
#pragma once

#include "libop/files/directory.h"
#include "libop/session/session.h"

#include <functional>

namespace op {

enum class FileUse : std::uint8_t { source, debug_data };

/// Calls `copy`, which puts a file at `path` below `top`, and returns its result. If that is true, records
/// that the file may be read for `image`.
[[nodiscard]] bool admit_file(const Directory& top, const std::string& path, const Image& image,
                              const std::function<bool()>& copy);

/// Whether the file may be read for `image`. `fd` is the file at `path` in the image's archive.
[[nodiscard]] bool is_admitted(int fd, const std::string& path, const Image& image, FileUse use);

}  // namespace op
