// Opens the files that an image's debug data names. doc/security.md has the rules.
//
// Whoever built the binary chose those paths, and a report may be published. So a file is opened only if
// every user who could influence its path may read it.
#pragma once

#include "libop/base/unique_fd.h"
#include "libop/session/session.h"
#include "pp/profile/binary_origin.h"
#include "pp/source/archived_files.h"

namespace op {

struct OpenedSource {
    UniqueFd file;
    int error_number = 0;
    std::string refusal;  ///< Set if these rules forbid it: the cause, then advice on a second line.
};

class SourceAccess {
public:
    SourceAccess(const Image& image, const BinaryOrigin& origin);

    /// Tries the image's search roots, and then `path` itself. Pass it unresolved: link owners count.
    [[nodiscard]] OpenedSource open(const std::string& path, FileUse use = FileUse::source) const;

    /// Checks a debug file that is already open. Returns why it may not be copied, or "" if it may.
    [[nodiscard]] std::string refusal_of(int fd) const;

private:
    [[nodiscard]] OpenedSource open_from(const std::string& base, const std::string& path) const;
    [[nodiscard]] OpenedSource open_in_roots(const std::string& path, bool skip_archive) const;
    [[nodiscard]] std::string refusal(uid_t user, const std::string& path) const;

    const Image* image_;
    std::set<uid_t> authors_;
};

}  // namespace op
