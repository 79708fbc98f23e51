// Finds a source file from the path that the compiler recorded.
#pragma once

#include <string>
#include <vector>

namespace op {

struct SourceSearch {
    std::vector<std::string> folders;
    std::vector<std::string> bases;  ///< Path prefixes to replace with the search directories.
};

/// Throws if there are `bases` but no directories to replace them with.
void check_source_search(const SourceSearch& search);

/// Absolute paths, or the recorded one if there is no such file.
struct FoundSource {
    std::string path;        ///< To show, and to tell files apart.
    std::string with_links;  ///< For opening, since SourceAccess checks the owners of links.
};

/// Never searches by base name alone, since another file of that name would give a plausible wrong listing.
[[nodiscard]] FoundSource find_source(const std::string& recorded, const SourceSearch& search);

}  // namespace op
