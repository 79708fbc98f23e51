// The stretches of source files that the HTML page shows.
#pragma once

#include "pp/export/page_stacks.h"
#include "pp/source/source_search.h"

namespace op {

struct PageSource {
    TextId recorded_path{};
    std::string problem;  ///< Why lines are missing, or may be the wrong ones.
    std::map<std::uint32_t, std::string> lines;
};

/// An empty one that stands for no file, then one for each file that the stacks name. It takes only the lines
/// in and near their functions, since a page is often passed on. Without `search`, it takes none.
[[nodiscard]] std::vector<PageSource> page_sources_of(const Profile& profile, const PageStacks& page,
                                                      const SourceSearch* search);

}  // namespace op
