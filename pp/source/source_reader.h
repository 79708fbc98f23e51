// Reads source files, and warns of those that may not be what was compiled.
#pragma once

#include "pp/profile/profile.h"
#include "pp/source/source_search.h"

#include <optional>
#include <set>
#include <string>
#include <vector>

namespace op {

/// An image with code from a source file.
struct SourceUse {
    const Image* image = nullptr;
    std::string md5;  ///< The raw MD5 that the compiler recorded, if any.
    BinaryOrigin origin;

    friend bool operator==(const SourceUse&, const SourceUse&) = default;
};

[[nodiscard]] SourceUse source_use(const Profile& profile, ImageId image, TextId file);

struct SourceContent {
    std::optional<std::string> text;
    std::string problem;      ///< Why there is no text, or why its lines may be the wrong ones.
    bool is_refused = false;  ///< Whether SourceAccess refused it.
};

/// Reads the file as UTF-8, if SourceAccess allows that for at least one of `uses`.
[[nodiscard]] SourceContent read_source(const FoundSource& source, const std::vector<SourceUse>& uses);

/// Like read_source(), but prints the problem as a warning, once for each file.
class SourceReader {
public:
    [[nodiscard]] std::optional<std::string> read(const FoundSource& source,
                                                  const std::vector<SourceUse>& uses);

private:
    std::set<std::string> warned_;
};

}  // namespace op
