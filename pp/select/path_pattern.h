// A path or glob as typed, to be held against the paths in a session.
#pragma once

#include <string>
#include <vector>

namespace op {

struct Session;

/// As a glob whose `*` crosses `/`; or as it stands, for names such as "[vdso]".
[[nodiscard]] bool fits_glob(const std::string& word, const std::string& text);

class PathPattern {
public:
    /// A file below one of `roots` stands for its path from there, too.
    explicit PathPattern(std::string word, const std::vector<std::string>& roots = {});

    [[nodiscard]] const std::string& word() const { return word_; }

    /// As it stands, as the real path of the file that it names, or as a glob whose `*` crosses `/`.
    [[nodiscard]] bool matches(const std::string& path) const;

    /// Whether the word has no folder in it, and fits what follows the last slash of `path`.
    [[nodiscard]] bool matches_base_name(const std::string& path) const;

private:
    std::string word_;
    std::vector<std::string> real_paths_;
};

/// With the roots that the session's images are looked for under.
[[nodiscard]] std::vector<PathPattern> path_patterns(const std::vector<std::string>& words,
                                                     const Session& session);

}  // namespace op
