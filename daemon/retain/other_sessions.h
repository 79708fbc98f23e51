// Everything in a session directory that does not belong to `current`. Retention never drops it.
#pragma once

#include "libop/base/file_stamp.h"
#include "libop/files/directory.h"
#include "libop/images/disk_use.h"

#include <map>
#include <optional>
#include <set>
#include <stop_token>

namespace op {

/// The disk space of everything except `current` and the files in the image store.
[[nodiscard]] std::uint64_t space_of_other_files(const Directory& root);

/// Finds the files of the image store that other sessions refer to. A saved session's tables can be large and
/// seldom change, so they are cached.
class ImagesOfOthers {
public:
    /// Empty if one of the sessions cannot be read.
    [[nodiscard]] std::optional<std::set<std::string>> find(const Directory& root,
                                                            const std::stop_token& stop);

private:
    using NamesByTable = std::map<FileStamp, std::set<std::string>>;

    void add_session(const Directory& directory, const std::stop_token& stop, NamesByTable& found) const;

    NamesByTable known_;
};

struct StoredImages {
    std::vector<FileLength> own;  ///< Those that no other session uses.
    std::uint64_t space_of_others = 0;
};

/// `others` is what ImagesOfOthers has found.
[[nodiscard]] StoredImages classify_images(const Directory& root,
                                           const std::optional<std::set<std::string>>& others);

/// For a locked session directory whose `current` has just been discarded or renamed.
void remove_unused_images(const Directory& root);

}  // namespace op
