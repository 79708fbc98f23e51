// Finding the file that holds what was stripped from an image.
#pragma once

#include "libop/elf/elf_file.h"

#include <memory>
#include <string>
#include <vector>

namespace op {

inline constexpr std::string_view debug_directory = "/usr/lib/debug";

struct DebugSearch {
    /// Where the image lay when it was recorded. The open file may be a kept copy somewhere else.
    std::string image_path;
    /// Each is tried as the root of the file system: "/proc/PID/root" reaches into a container.
    std::vector<std::string> roots{"/"};
};

/// Looks by build ID, then by .gnu_debuglink, then among what was fetched from debuginfod. Null unless a file
/// is found that has the image's build ID or, where either has none, the CRC that the link gives. The file is
/// read, never mapped. `rejected` is set to the path of one that was in the right place, and would not do.
[[nodiscard]] std::unique_ptr<ElfFile> find_debug_file(const ElfFile& image, const DebugSearch& search,
                                                       std::string* rejected = nullptr);

/// Where any file with that raw build ID is found. Empty if the ID is too short.
[[nodiscard]] std::vector<std::string> build_id_paths(std::string_view build_id);

/// Paths at which the search finds the debug file of an image at `image_path`, nearest to the image first.
[[nodiscard]] std::vector<std::string> debug_file_homes(const ElfFile& image, const std::string& image_path);

/// Names the file into which dwz moved what a file shares with others.
struct AlternateLink {
    std::string_view name;
    std::string_view id;  ///< A build ID, or the checksum in DWARF 5's .debug_sup. Empty without a link.
};
[[nodiscard]] AlternateLink read_alternate_link(const ElfFile& file);

/// Null unless one is found that has the link's id. `file` is the image of `search`, or its debug file.
[[nodiscard]] std::unique_ptr<ElfFile> find_alternate_file(const ElfFile& file, const DebugSearch& search);

/// What a relative name in `file` may start from: the path where it lies, and that of the image. A kept
/// copy no longer lies where the image did.
[[nodiscard]] std::vector<std::string> holder_paths(const ElfFile& file, const DebugSearch& search);

/// Each of the absolute `paths` under each root, without repeats.
[[nodiscard]] std::vector<std::string> under_roots(const std::vector<std::string>& paths,
                                                   const DebugSearch& search);

[[nodiscard]] std::string directory_of(const std::string& path);

}  // namespace op
