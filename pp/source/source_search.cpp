#include "pp/source/source_search.h"

#include "libop/base/error.h"

#include <boost/filesystem/operations.hpp>

#include <optional>

namespace op {
namespace {

namespace fs = boost::filesystem;

/// `path` relative to `base`, if it is below it.
std::optional<std::string> below(std::string_view base, const std::string& path) {
    if (base.starts_with("./") && !path.starts_with("./")) {
        base.remove_prefix(2);
    }
    const std::string prefix = std::string(base.substr(0, base.find_last_not_of('/') + 1)) + '/';
    return path.starts_with(prefix) ? std::optional(path.substr(prefix.size())) : std::nullopt;
}

std::vector<fs::path> candidates(const std::string& recorded, const SourceSearch& search) {
    std::vector<fs::path> paths;
    const auto add_in_dirs = [&](const fs::path& path) {
        for (const std::string& dir : search.folders) {
            paths.push_back(dir / path.relative_path());
        }
    };
    for (const std::string& base : search.bases) {
        if (const std::optional<std::string> rest = below(base, recorded)) {
            add_in_dirs(*rest);
        }
    }
    const bool absolute = recorded.starts_with('/');
    if (absolute) {
        paths.emplace_back(recorded);
    }
    add_in_dirs(recorded);
    if (!absolute) {
        paths.emplace_back(recorded);
    }
    return paths;
}

}  // namespace

void check_source_search(const SourceSearch& search) {
    if (!search.bases.empty() && search.folders.empty()) {
        throw Error("--base-dirs needs --search-dirs", "Say where the source is now: --search-dirs=DIR.");
    }
}

FoundSource find_source(const std::string& recorded, const SourceSearch& search) {
    for (const fs::path& path : candidates(recorded, search)) {
        boost::system::error_code error;
        const fs::path real = fs::canonical(path, error);
        if (!error && fs::is_regular_file(real, error)) {
            return {path.is_absolute() && path.string() == recorded ? recorded : real.string(),
                    fs::absolute(path).string()};
        }
    }
    return {recorded, recorded};
}

}  // namespace op
