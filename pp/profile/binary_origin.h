// Who owns the files that an image's debug data was read from.
//
// It comes from the open fds, since by the time a source file is opened their paths may lead to other files.
#pragma once

#include "libop/base/file_owner.h"
#include "libop/base/file_stamp.h"

#include <set>
#include <vector>

namespace op {

struct BinaryOrigin {
    FileStamp stamp;  ///< This and the next are of the file that was read, which may be a copy.
    uid_t owner = any_user;
    std::set<uid_t> debug_file_owners;

    friend bool operator==(const BinaryOrigin&, const BinaryOrigin&) = default;
};

inline BinaryOrigin binary_origin(int binary_fd, const std::vector<int>& debug_fds = {}) {
    BinaryOrigin origin{stamp_of(binary_fd).value_or(FileStamp{}), owner_of_file(binary_fd)};
    for (const int fd : debug_fds) {
        origin.debug_file_owners.insert(owner_of_file(fd));
    }
    return origin;
}

}  // namespace op
