// Which of an archive's files an image may read. doc/format.md has the layout.
//
// The copies have lost their owners and modes, so oparchive records for which images it admitted each.
#pragma once

#include "libop/files/directory.h"
#include "libop/session/session.h"

#include <functional>

namespace op {

enum class FileUse : std::uint8_t { source, debug_data };

/// Calls `copy`, which puts a file at `path` below `top`. If that returns true, so does this, and the file is
/// then `image`'s to read.
[[nodiscard]] bool admit_file(const Directory& top, const std::string& path, const Image& image,
                              const std::function<bool()>& copy);

/// `fd` is the file at `path` in the archive that `image` is read from.
[[nodiscard]] bool is_admitted(int fd, const std::string& path, const Image& image, FileUse use);

}  // namespace op
