// Keeps recorders out of a session directory while something is imported into it. Imports may share it.
#pragma once

#include "libop/base/error.h"
#include "libop/base/file_stamp.h"
#include "libop/files/directory.h"

#include <fcntl.h>

namespace op {

/// It holds until the descriptor is closed. Throws if a recorder is at work there.
[[nodiscard]] inline UniqueFd lock_for_import(const Directory& folder) {
    Directory unshared = folder.duplicate();
    unshared.set_access({folder.access().owner});
    UniqueFd file;
    // A recorder removes the file as it leaves.
    while (!file || is_unlinked(file.get())) {
        file = unshared.open_file("lock", O_RDWR | O_CREAT);
        struct flock lock{.l_type = F_RDLCK};
        if (fcntl(file.get(), F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES)) {
            throw Error(folder.path() + " is in use by a recorder",
                        "Wait for it to end, or choose another folder.");
        }
    }
    return file;
}

}  // namespace op
