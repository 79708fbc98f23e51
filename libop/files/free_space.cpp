#include "libop/files/free_space.h"

#include "libop/base/error.h"
#include "libop/base/quantity.h"

#include <fmt/format.h>
#include <sys/quota.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace op {
namespace {

/// 0 means no limit. The soft limit is used, since it becomes hard after a grace period.
std::uint64_t quota_remaining(std::uint64_t soft_limit, std::uint64_t hard_limit, std::uint64_t used) {
    const std::uint64_t limit = soft_limit != 0 ? soft_limit : hard_limit;
    return limit == 0 ? UINT64_MAX : limit - std::min(limit, used);
}

/// statvfs() shows a project's quota, but not a user's or a group's.
void apply_quota(int fd, unsigned type, unsigned id, FreeSpace& free) {
    constexpr std::uint64_t block_size = 1024;
    dqblk quota{};
    syscall(__NR_quotactl_fd, fd, QCMD(unsigned{Q_GETQUOTA}, type), id, &quota);
    free.bytes = std::min(free.bytes, quota_remaining(quota.dqb_bsoftlimit * block_size,
                                                      quota.dqb_bhardlimit * block_size, quota.dqb_curspace));
    free.files = std::min(free.files,
                          quota_remaining(quota.dqb_isoftlimit, quota.dqb_ihardlimit, quota.dqb_curinodes));
}

}  // namespace

FreeSpace free_space_at(int fd) {
    FreeSpace free;
    if (struct statvfs disk{}; fstatvfs(fd, &disk) == 0) {
        free = {.bytes = disk.f_blocks != 0 ? disk.f_bavail * disk.f_frsize : UINT64_MAX,
                .files = disk.f_files != 0 ? disk.f_favail : UINT64_MAX,
                .total_bytes = disk.f_blocks * disk.f_frsize};
    }
    if (geteuid() != 0) {
        apply_quota(fd, USRQUOTA, geteuid(), free);
        apply_quota(fd, GRPQUOTA, getegid(), free);
    }
    return free;
}

bool SpaceBudget::allows(const FreeSpace& free, std::uint64_t bytes, bool is_new_file) const {
    if (use_ == SpaceUse::unlimited) {
        return true;
    }
    constexpr std::uint64_t file_margin = 10'000;
    const bool is_optional = use_ == SpaceUse::optional;
    // A larger copy must leave a larger margin.
    const std::uint64_t margin =
        is_optional
            ? std::clamp<std::uint64_t>(free.total_bytes / 20, 1024 * mebibyte, 4096 * mebibyte) + 7 * bytes
            : 256 * mebibyte;
    const std::uint64_t divisor = is_optional ? 64 : 4;
    return (free.bytes >= margin + bytes || bytes_ + bytes <= free.bytes / divisor) &&
           (!is_new_file || free.files > file_margin || files_ < free.files / divisor);
}

void SpaceBudget::check(int fd, std::uint64_t bytes, bool is_new_file, const std::string& name) const {
    const FreeSpace free = use_ == SpaceUse::unlimited ? FreeSpace{} : free_space_at(fd);
    if (allows(free, bytes, is_new_file)) {
        return;
    }
    const Error full = os_error("cannot write " + name, ENOSPC);
    if (free.bytes < bytes || free.files == 0) {
        throw Error(full);
    }
    const std::string left = allows(free, bytes, false)
                                 ? fmt::format("{} inodes", free.files)
                                 : fmt::format("{:.1f} MiB", static_cast<double>(free.bytes) / mebibyte);
    throw Error(fmt::format("cannot write {}: the {} that are free are left to other programs", name, left),
                full.cure(), ENOSPC);
}

void SpaceBudget::add(std::uint64_t bytes, bool is_new_file) {
    bytes_ += bytes;
    files_ += is_new_file ? 1 : 0;
}

void SpaceBudget::lower_to(std::uint64_t bytes, std::uint64_t files) {
    bytes_ = std::min(bytes_.load(), bytes);
    files_ = std::min(files_.load(), files);
}

}  // namespace op
