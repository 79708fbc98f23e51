#pragma once

#include <sys/stat.h>

namespace op {

/// A uid that no account has, so it may read only world-readable files.
inline constexpr uid_t any_user = 0xfffffffe;

/// The user who is responsible for a file's contents: its owner, or any_user if the file is root's but others
/// may write to it.
inline uid_t owner_of_file(int fd) {
    struct stat status{};
    if (fstat(fd, &status) != 0) {
        return any_user;
    }
    const mode_t others_write = S_IWOTH | (status.st_gid != 0 ? S_IWGRP : 0);
    return status.st_uid == 0 && (status.st_mode & others_write) != 0 ? any_user : status.st_uid;
}

}  // namespace op
