// Keeps recorders out of a session directory during an import. Several imports may run at once.
#pragma once

#include "libop/base/error.h"
#include "libop/base/file_stamp.h"
#include "libop/files/directory.h"

#include <fcntl.h>

namespace op {

/// The lock lasts until the fd is closed. Throws if a recorder is using the directory.
[[nodiscard]] inline UniqueFd lock_for_import(const Directory& dir) {
    Directory unshared = dir.duplicate();
    unshared.set_access({dir.access().owner});
    UniqueFd file;
    // A recorder removes the lock file when it exits, so retry if we locked a removed one.
    while (!file || is_unlinked(file.get())) {
        file = unshared.open_file("lock", O_RDWR | O_CREAT);
        struct flock lock{.l_type = F_RDLCK};
        if (fcntl(file.get(), F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES)) {
            throw Error(dir.path() + " is in use by a recorder",
                        "Wait for it to end, or choose another folder.");
        }
    }
    return file;
}

}  // namespace op
