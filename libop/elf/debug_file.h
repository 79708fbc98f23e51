// Finds the separate debug file of a stripped image.
#pragma once

#include "libop/elf/elf_file.h"

#include <memory>
#include <string>
#include <vector>

namespace op {

inline constexpr std::string_view debug_directory = "/usr/lib/debug";

struct DebugSearch {
    /// The image's path when it was recorded. The open file may be a kept copy somewhere else.
    std::string image_path;
    /// Each is tried as the root of the file system: "/proc/PID/root" reaches into a container.
    std::vector<std::string> roots{"/"};
};

/// Searches by build ID, then by .gnu_debuglink, then among the files fetched from debuginfod. A file must
/// have the image's build ID or, if either lacks one, the CRC in .gnu_debuglink. Null if none does.
/// `rejected` is set to the path of a file that was in the right place but did not match.
[[nodiscard]] std::unique_ptr<ElfFile> find_debug_file(const ElfFile& image, const DebugSearch& search,
                                                       std::string* rejected = nullptr);

/// The .build-id paths for a raw build ID. Empty if the ID is too short.
[[nodiscard]] std::vector<std::string> build_id_paths(std::string_view build_id);

/// Paths at which find_debug_file() would find the debug file of an image at `image_path`, nearest first.
[[nodiscard]] std::vector<std::string> debug_file_paths(const ElfFile& image, const std::string& image_path);

/// Refers to the alternate file, where dwz puts the DWARF that several files share.
struct AlternateLink {
    std::string_view name;
    std::string_view id;  ///< A build ID, or the checksum in DWARF 5's .debug_sup. Empty without a link.
};
[[nodiscard]] AlternateLink read_alternate_link(const ElfFile& file);

/// Null unless a file with the link's id is found. `file` is the image of `search`, or its debug file.
[[nodiscard]] std::unique_ptr<ElfFile> find_alternate_file(const ElfFile& file, const DebugSearch& search);

/// The paths that a relative name in `file` may be relative to: the file's own, and the image's recorded
/// path. They differ for a kept copy.
[[nodiscard]] std::vector<std::string> base_paths(const ElfFile& file, const DebugSearch& search);

/// Each of the absolute `paths` under each root, without repeats.
[[nodiscard]] std::vector<std::string> under_roots(const std::vector<std::string>& paths,
                                                   const DebugSearch& search);

[[nodiscard]] std::string directory_of(const std::string& path);

}  // namespace op
