#include "pp/query/path_pattern.h"

#include "libop/base/text.h"

#include <boost/filesystem/operations.hpp>
#include <fnmatch.h>

namespace op {

bool fits_glob(const std::string& word, const std::string& text) {
    return word == text || fnmatch(word.c_str(), text.c_str(), 0) == 0;
}

PathPattern::PathPattern(std::string word) : word_(std::move(word)) {
    // Weakly, as the program may have been deleted since it was profiled.
    boost::system::error_code ignored;
    const boost::filesystem::path here = boost::filesystem::current_path(ignored);
    real_path_ =
        boost::filesystem::weakly_canonical(boost::filesystem::absolute(word_, here), ignored).string();
}

bool PathPattern::matches(const std::string& path) const {
    return !path.empty() && (path == real_path_ || fits_glob(word_, path));
}

bool PathPattern::matches_base_name(const std::string& path) const {
    return word_.find('/') == std::string::npos && fits_glob(word_, std::string(base_name(path)));
}

}  // namespace op
