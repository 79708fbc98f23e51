// --include-file and --exclude-file.
#pragma once

#include "pp/annotate/annotate_options.h"
#include "pp/query/path_pattern.h"

#include <algorithm>

namespace op {

class FileFilter {
public:
    explicit FileFilter(const AnnotateOptions& options)
        : included_(options.included_files.begin(), options.included_files.end()),
          excluded_(options.excluded_files.begin(), options.excluded_files.end()) {}

    [[nodiscard]] bool keeps(const std::string& recorded, const std::string& found) const {
        const auto matches = [&](const PathPattern& pattern) {
            return pattern.matches(found) || pattern.matches(recorded) || pattern.matches_base_name(found);
        };
        return (included_.empty() || std::ranges::any_of(included_, matches)) &&
               std::ranges::none_of(excluded_, matches);
    }

private:
    std::vector<PathPattern> included_;
    std::vector<PathPattern> excluded_;
};

}  // namespace op
