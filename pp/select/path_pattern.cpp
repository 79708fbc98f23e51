#include "pp/select/path_pattern.h"

#include "libop/base/real_path.h"
#include "libop/base/text.h"
#include "libop/images/image_search.h"

#include <fnmatch.h>

#include <algorithm>

namespace op {

bool matches_glob(const std::string& word, const std::string& text) {
    return word == text || fnmatch(word.c_str(), text.c_str(), 0) == 0;
}

PathPattern::PathPattern(std::string word, const std::vector<std::string>& roots) : word_(std::move(word)) {
    const std::string path = real_path(word_);
    real_paths_.push_back(path);
    for (const std::string& root : roots) {
        if (const std::string directory = real_path(root + "/."); path.starts_with(directory + "/")) {
            real_paths_.push_back(path.substr(directory.size()));
        }
    }
}

bool PathPattern::matches(const std::string& path) const {
    return !path.empty() && (std::ranges::count(real_paths_, path) != 0 || matches_glob(word_, path));
}

bool PathPattern::matches_base_name(const std::string& path) const {
    return word_.find('/') == std::string::npos && matches_glob(word_, std::string(base_name(path)));
}

std::vector<PathPattern> path_patterns(const std::vector<std::string>& words, const Session& session) {
    std::vector<std::string> roots;
    for (const Image& image : session.images) {
        if (image.search) {  // All share one.
            roots = image.search->roots;
            break;
        }
    }
    std::vector<PathPattern> patterns;
    patterns.reserve(words.size());
    for (const std::string& word : words) {
        patterns.emplace_back(word, roots);
    }
    return patterns;
}

}  // namespace op
