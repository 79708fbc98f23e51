// Finds a source file from the path that the compiler recorded.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace op {

struct SourceSearch {
    std::vector<std::string> folders;
    std::vector<std::string> bases;  ///< Prefixes that `folders` take the place of.
};

/// Throws if it has bases, and no folder to take their place.
void check_source_search(const SourceSearch& search);

/// An absolute path. It never guesses by the base name: another file of that name would look plausible.
[[nodiscard]] std::optional<std::string> find_source(const std::string& recorded, const SourceSearch& search);

}  // namespace op
