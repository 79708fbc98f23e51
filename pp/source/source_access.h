// Opens the files that an image's debug data names. doc/security.md has the rules.
//
// Whoever made a binary chose those names, and a report may be published. So a file is opened only if
// everyone who had a say in its name could read it.
#pragma once

#include "libop/base/unique_fd.h"
#include "libop/session/session.h"
#include "pp/profile/binary_origin.h"
#include "pp/source/archived_files.h"

namespace op {

struct OpenedSource {
    UniqueFd file;
    int error_number = 0;
    std::string
        refusal;  ///< Set if it is these rules that forbid it: the cause, and on a line below the cure.
};

class SourceAccess {
public:
    SourceAccess(const Image& image, const BinaryOrigin& origin);

    /// Under one of the image's roots if it is there, else at the path itself. Leave the links in the path.
    [[nodiscard]] OpenedSource open(const std::string& path, FileUse use = FileUse::source) const;

    /// For a debug file that is open already. Empty if it may be passed on.
    [[nodiscard]] std::string refusal_of(int fd) const;

private:
    [[nodiscard]] OpenedSource open_from(const std::string& base, const std::string& path) const;
    [[nodiscard]] OpenedSource open_in_roots(const std::string& path, bool skip_archive) const;
    [[nodiscard]] std::string refusal(uid_t user, const std::string& path) const;

    const Image* image_;
    std::set<uid_t> authors_;
};

}  // namespace op
