#include "libop/files/file_access.h"

#include <sys/xattr.h>
#include <unistd.h>

#include <tuple>

namespace op {
namespace {

mode_t group_read_bits(const struct stat& status) {
    return S_ISDIR(status.st_mode) ? S_IRGRP | S_IXGRP : S_IRGRP;
}

}  // namespace

bool FileAccess::is_applied_to(const struct stat& status) const {
    return (owner == same_owner || status.st_uid == owner) && (!shared || status.st_gid == group) &&
           (status.st_mode & (S_IRWXG | S_IRWXO)) == (shared ? group_read_bits(status) : 0);
}

void FileAccess::apply(int fd, mode_t owner_bits) const {
    struct stat status{};
    if (fstat(fd, &status) != 0 || (is_applied_to(status) && (status.st_mode & owner_bits) == owner_bits)) {
        return;
    }
    const mode_t private_mode = (status.st_mode & S_IRWXU) | owner_bits;
    fchmod(fd, private_mode);
    if (fchown(fd, same_owner, group) == 0 && shared) {
        // The group bits are also the ACL mask, so setting them would enable an inherited ACL.
        fremovexattr(fd, "system.posix_acl_access");
        fchmod(fd, private_mode | group_read_bits(status));
    }
    std::ignore = fchown(fd, owner, same_group);
}

}  // namespace op
