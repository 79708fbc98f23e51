// Finding the file that holds what was stripped from an image.
#pragma once

#include "libop/elf/elf_file.h"

#include <memory>
#include <string>
#include <vector>

namespace op {

struct DebugSearch {
    /// Where the image lay when it was recorded. The open file may be a kept copy somewhere else.
    std::string image_path;
    /// Each is tried as the root of the file system: "/proc/PID/root" reaches into a container.
    std::vector<std::string> roots{"/"};
    /// Whether to ask the servers in DEBUGINFOD_URLS for what is not found here. Never in the recorder.
    bool ask_servers = false;
};

/// Looks by build ID, then by .gnu_debuglink. Null unless a file is found that has the image's build ID
/// or, where either has none, the CRC that the link gives. The file is read, never mapped.
[[nodiscard]] std::unique_ptr<ElfFile> find_debug_file(const ElfFile& image, const DebugSearch& search);

/// Paths at which the search finds the debug file of an image at `image_path`, nearest to the image first.
[[nodiscard]] std::vector<std::string> debug_file_homes(const ElfFile& image, const std::string& image_path);

/// The file into which dwz moved what `file` shares with others. Null unless one is found that has the
/// build ID in .gnu_debugaltlink. `file` is the image of `search`, or its debug file.
[[nodiscard]] std::unique_ptr<ElfFile> find_alternate_file(const ElfFile& file, const DebugSearch& search);

}  // namespace op
