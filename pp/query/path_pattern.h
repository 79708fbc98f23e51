// A path or glob as typed, to be held against the paths in a session.
#pragma once

#include <string>

namespace op {

/// As a glob whose `*` crosses `/`; or as it stands, for names such as "[vdso]".
[[nodiscard]] bool fits_glob(const std::string& word, const std::string& text);

class PathPattern {
public:
    explicit PathPattern(std::string word);

    [[nodiscard]] const std::string& word() const { return word_; }

    /// As it stands, as the real path of the file that it names, or as a glob whose `*` crosses `/`.
    [[nodiscard]] bool matches(const std::string& path) const;

    /// Whether the word has no folder in it, and fits what follows the last slash of `path`.
    [[nodiscard]] bool matches_base_name(const std::string& path) const;

private:
    std::string word_;
    std::string real_path_;
};

}  // namespace op
