// Finds the bytes of a session's image.
//
// A path proves nothing: the file there may have been rebuilt or upgraded. It must have the recorded
// content or, for OProfile's sessions, which have nothing better, the recorded time.
#pragma once

#include "libop/base/unique_fd.h"
#include "libop/elf/debug_file.h"
#include "libop/session/session.h"

namespace op {

struct ImageSearch {
    std::vector<std::string> roots;    ///< Each takes the place of "/", for debug files and sources too.
    std::vector<std::string> folders;  ///< Searched to any depth, by an image's base name.
    bool trust_binaries = false;       ///< Take an image that is known by its time, whatever its time.
    bool trust_sources = false;        ///< Read any file that debug data names, whoever made the binary.
    std::string archive;               ///< The first of `roots`, if that is an archive.

    /// The files in `folders`, by name. Filled in when first needed.
    mutable std::optional<std::multimap<std::string, std::string>> listing;
};

struct FoundImage {
    UniqueFd file;
    std::string path;
    bool is_kept_copy = false;
    std::string problem;  ///< As a clause: why there is no file, or why this one may be the wrong one.
    DebugSearch debug_search;
    std::string damage;  ///< Set if the kept copy is damaged, even where another file took its place.
};

[[nodiscard]] const ImageSearch& search_of(const Image& image);

/// Remembers the files that have it: a comparison, or a report with sources, opens an image several times.
[[nodiscard]] bool has_content(int fd, const std::string& hash);

/// Whether its names come from a file, and not from a table in the session.
[[nodiscard]] bool has_file(const Image& image);

/// Where that file was. Empty if that is not known, as for a module.
[[nodiscard]] std::string recorded_path(const Image& image);

[[nodiscard]] FoundImage find_image(const Image& image);

/// The file to give a program that checks nothing, such as gprof: the recorded path while that has the bytes
/// that ran, and otherwise the copy that was found. Warns if another file has taken the path.
[[nodiscard]] std::string path_for_other_programs(const Image& image);

/// Why the recorder kept nothing, or `otherwise` if it gave no reason.
[[nodiscard]] std::string problem_of(const Image& image, const std::string& otherwise);

/// The steps from a root to `path`. None of them is empty or leads upwards.
[[nodiscard]] std::vector<std::string> steps_from_root(std::string_view path);

[[nodiscard]] std::string path_under(const std::string& root, std::string_view path);

/// Where the image's source file of that path is: under a root if it is there, else at the path itself.
[[nodiscard]] std::string rooted_source(const Image& image, const std::string& path);

}  // namespace op
