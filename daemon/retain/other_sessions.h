// All in a session directory that is not `current`'s, and that retention therefore leaves alone.
#pragma once

#include "libop/base/file_stamp.h"
#include "libop/files/directory.h"

#include <map>
#include <optional>
#include <set>
#include <stop_token>

namespace op {

/// The room that everything takes, apart from `current` and the files in the image store.
[[nodiscard]] std::uint64_t room_of_the_rest(const Directory& root);

/// Finds the files of the image store that other sessions refer to. A saved session's tables can be large and
/// seldom change, so each is read again only when it has.
class ImagesOfOthers {
public:
    /// Empty if one of the sessions cannot be read.
    [[nodiscard]] std::optional<std::set<std::string>> find(const Directory& root,
                                                            const std::stop_token& stop);

private:
    using NamesByTable = std::map<FileStamp, std::set<std::string>>;

    void add_session(const Directory& folder, const std::stop_token& stop, NamesByTable& found) const;

    NamesByTable known_;
};

}  // namespace op
