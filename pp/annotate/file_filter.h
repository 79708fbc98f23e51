// --include-file and --exclude-file.
#pragma once

#include "pp/annotate/annotate_options.h"
#include "pp/select/path_pattern.h"

#include <set>

namespace op {

class FileFilter {
public:
    explicit FileFilter(const AnnotateOptions& options)
        : included_(options.included_files.begin(), options.included_files.end()),
          excluded_(options.excluded_files.begin(), options.excluded_files.end()) {}

    [[nodiscard]] bool keeps(const std::string& recorded, const std::string& found) {
        const auto is_in = [&](const std::vector<PathPattern>& patterns) {
            bool any = false;
            for (const PathPattern& pattern : patterns) {
                if (pattern.matches(found) || pattern.matches(recorded) || pattern.matches_base_name(found)) {
                    matched_.insert(pattern.word());
                    any = true;
                }
            }
            return any;
        };
        const bool excluded = is_in(excluded_);
        return (included_.empty() || is_in(included_)) && !excluded;
    }

    /// Warns of each pattern that matched none of the files given to keeps().
    void warn() const {
        for (const auto* patterns : {&included_, &excluded_}) {
            for (const PathPattern& pattern : *patterns) {
                if (!matched_.contains(pattern.word())) {
                    notice("warning: no sampled source file matches '" + pattern.word() + "'");
                }
            }
        }
    }

private:
    std::vector<PathPattern> included_;
    std::vector<PathPattern> excluded_;
    std::set<std::string> matched_;
};

}  // namespace op
