#pragma once

#include <sys/stat.h>

namespace op {

/// An id that no account has, and so may read only what everybody may.
inline constexpr uid_t any_user = 0xfffffffe;

/// Who answers for what is in an open file. Root does not, for one that others may write to.
inline uid_t owner_of_file(int fd) {
    struct stat status{};
    if (fstat(fd, &status) != 0) {
        return any_user;
    }
    const mode_t others_write = S_IWOTH | (status.st_gid != 0 ? S_IWGRP : 0);
    return status.st_uid == 0 && (status.st_mode & others_write) != 0 ? any_user : status.st_uid;
}

}  // namespace op
