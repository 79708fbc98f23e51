// Finds the images whose functions have names in only one of two profiles, as when one build was stripped,
// or its file or debug file is gone. Matched by name, each function would seem to have come or gone.
#pragma once

#include "pp/profile/profile.h"

namespace op {

struct LostNames {
    std::string path;
    std::string_view side;  ///< The one without names: "old" or "new".
};

/// Keyed by every path that such an image has in either profile. The profiles must have no symbol filters.
using ImagesWithLostNames = std::map<std::string, LostNames>;

[[nodiscard]] ImagesWithLostNames find_lost_names(const Profile& before, const Profile& after);

}  // namespace op
