// A path or glob as typed, to match against the paths in a session.
#pragma once

#include <string>
#include <vector>

namespace op {

struct Session;

/// Matches as a glob whose `*` crosses `/`, or literally, for names such as "[vdso]".
[[nodiscard]] bool matches_glob(const std::string& word, const std::string& text);

class PathPattern {
public:
    /// A file below one of `roots` also matches its path relative to that root.
    explicit PathPattern(std::string word, const std::vector<std::string>& roots = {});

    [[nodiscard]] const std::string& word() const { return word_; }

    /// Matches literally, by the real path of the file that it names, or as a glob whose `*` crosses `/`.
    [[nodiscard]] bool matches(const std::string& path) const;

    /// Whether the word has no slash, and matches the base name of `path`.
    [[nodiscard]] bool matches_base_name(const std::string& path) const;

private:
    std::string word_;
    std::vector<std::string> real_paths_;
};

/// Uses the roots under which the session's images are searched for.
[[nodiscard]] std::vector<PathPattern> path_patterns(const std::vector<std::string>& words,
                                                     const Session& session);

}  // namespace op
