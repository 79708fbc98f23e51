// Finds the file for one of a session's images.
//
// The file at the recorded path may have been rebuilt or upgraded. So it must have the recorded content hash
// or, where the reader says so, the recorded modification time.
#pragma once

#include "libop/base/unique_fd.h"
#include "libop/elf/debug_file.h"
#include "libop/session/session.h"

namespace op {

struct ImageSearch {
    std::vector<std::string> roots;    ///< Each takes the place of "/", for debug files and sources too.
    std::vector<std::string> folders;  ///< Searched recursively for an image's base name.
    bool trust_binaries = false;       ///< Accept a file even if it lacks the image's `required_time`.
    bool trust_sources = false;        ///< Read any file that debug data names, whoever made the binary.
    std::string archive;               ///< The first of `roots`, if that is an archive.

    /// The files in `folders`, by name. Filled in when first needed.
    mutable std::optional<std::multimap<std::string, std::string>> listing;
};

struct FoundImage {
    UniqueFd file;
    std::string path;
    bool is_kept_copy = false;
    std::string problem;  ///< Why there is no file, or why it may be the wrong one, as part of a message.
    DebugSearch debug_search;
    std::string damage;  ///< Set if the kept copy is damaged, even if another file was found.
};

[[nodiscard]] const ImageSearch& search_of(const Image& image);

/// Whether the file has that hash. Matches are cached, since a report may open an image several times.
[[nodiscard]] bool has_content(int fd, const std::string& hash);

/// Whether the image's symbols come from a file, and not from a table in the session.
[[nodiscard]] bool has_file(const Image& image);

/// The file's path when it was recorded. Empty if unknown, as for a kernel module.
[[nodiscard]] std::string recorded_path(const Image& image);

/// Where its file may be: the recorded path under each root, and its namesakes in the folders.
[[nodiscard]] std::vector<std::string> possible_paths(const Image& image);

[[nodiscard]] FoundImage find_image(const Image& image);

/// The path to give to a tool such as gprof, which does not check for stale binaries: the recorded path if
/// the file is unchanged, and otherwise a copy. Warns if the file at the recorded path has changed.
[[nodiscard]] std::string path_for_other_programs(const Image& image);

/// Why the recorder kept nothing, or `otherwise` if it gave no reason.
[[nodiscard]] std::string problem_of(const Image& image, const std::string& otherwise);

/// The components of `path`, with "." and ".." resolved so that they cannot lead above the root.
[[nodiscard]] std::vector<std::string> path_components(std::string_view path);

[[nodiscard]] std::string path_under(const std::string& root, std::string_view path);

/// `path` under the first of the image's search roots that has it, or else `path` itself.
[[nodiscard]] std::string rooted_source(const Image& image, const std::string& path);

}  // namespace op
