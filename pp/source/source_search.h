// Finds a source file from the path that the compiler recorded.
#pragma once

#include <string>
#include <vector>

namespace op {

struct SourceSearch {
    std::vector<std::string> folders;
    std::vector<std::string> bases;  ///< Prefixes that `folders` take the place of.
};

/// Throws if it has bases, and no folder to take their place.
void check_source_search(const SourceSearch& search);

/// Absolute paths, or the recorded one if there is no such file.
struct FoundSource {
    std::string path;        ///< To show, and to tell files apart.
    std::string with_links;  ///< To open, since it matters who made the links.
};

/// It never guesses by the base name: another file of that name would look plausible.
[[nodiscard]] FoundSource find_source(const std::string& recorded, const SourceSearch& search);

}  // namespace op
