// Recognises a file or a function from one build, or one run, in the next.
#pragma once

#include "pp/profile/profile.h"

#include <memory>
#include <set>

namespace op {

/// Strips what a compiler or runtime adds to a name, such as ".isra.0" or a JIT's tier. `name` may be
/// mangled.
[[nodiscard]] std::string stable_function_name(std::string name, ImageKind kind);

/// Whether the code has no name, or only one that was made from its address.
[[nodiscard]] bool is_nameless(const Function& function);

/// Decides which images and applications of two profiles are the same, though they may have been moved,
/// renamed or rebuilt.
class ImageMatcher {
public:
    ImageMatcher(const Profile& before, const Profile& after);

    /// Equal for paths that match. `path` is of an image or an application in either profile.
    [[nodiscard]] const std::string& key(const std::string& path) const { return keys_.at(path); }

    /// Whether an address in that image means the same in both profiles.
    [[nodiscard]] bool is_identical(const std::string& path) const { return !rebuilt_.contains(key(path)); }

private:
    std::map<std::string, std::string> keys_;
    std::set<std::string> rebuilt_;
};

/// Groups functions of two profiles whose rows have different names only because they share code with others.
class SharedNames {
public:
    SharedNames(const Profile& before, const Profile& after, const ImageMatcher& images);

    /// The stable names of all rows in the same group as `name`. Null if it is alone.
    [[nodiscard]] const std::set<std::string>* group_of(const std::string& image_key,
                                                        const std::string& name) const;

private:
    using Group = std::shared_ptr<std::set<std::string>>;

    void unite(const std::string& image_key, const std::string& first, const std::string& other);

    std::map<std::string, std::map<std::string, Group>> groups_;  ///< By an image's key, and a name.
};

}  // namespace op
