#include "daemon/lossless/cgroup_freezer.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/inotify.h>
#include <sys/xattr.h>

#include <array>

namespace op {
namespace {

constexpr const char* mark = "user.opkin.paused";

}  // namespace

CgroupFreezer::CgroupFreezer(int cgroup_fd) : file_(openat(cgroup_fd, "cgroup.freeze", O_RDWR | O_CLOEXEC)) {}

bool CgroupFreezer::is_marked(const std::string& cgroup_directory) {
    return getxattr((cgroup_directory + "/cgroup.freeze").c_str(), mark, nullptr, 0) >= 0;
}

void CgroupFreezer::claim(const std::string& cgroup_name) {
    struct flock lock{.l_type = F_WRLCK};
    if (fcntl(file_.get(), F_OFD_SETLK, &lock) != 0) {
        throw Error(fmt::format("another recorder has --on-overflow=block on the cgroup {}", cgroup_name),
                    "Shut that one down, or use --on-overflow=drop.");
    }
    thaw();
    if (fsetxattr(file_.get(), mark, "1", 1, 0) != 0 || fremovexattr(file_.get(), mark) != 0) {
        const int reason = errno;
        throw os_error(fmt::format("--on-overflow=block cannot mark the cgroup {}", cgroup_name), reason,
                       "It needs Linux 5.7 or later. Use --on-overflow=drop.");
    }
}

bool CgroupFreezer::is_claimed() const {
    struct flock lock{.l_type = F_RDLCK};
    return fcntl(file_.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

int CgroupFreezer::watch_for_others() {
    writes_.reset(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
    inotify_add_watch(writes_.get(), descriptor_path(file_.get()).c_str(), IN_MODIFY);
    return writes_.get();
}

bool CgroupFreezer::drain_write_events() {
    std::array<char, 256> events{};
    bool any = false;
    while (writes_ && read(writes_.get(), events.data(), events.size()) > 0) {
        any = true;
    }
    return any;
}

bool CgroupFreezer::is_frozen() const {
    return read_at(file_.get(), 0, 2).starts_with('1');
}

bool CgroupFreezer::is_ours() {
    if (drain_write_events()) {
        fremovexattr(file_.get(), mark);
    }
    return fgetxattr(file_.get(), mark, nullptr, 0) >= 0;
}

bool CgroupFreezer::set_frozen(bool on) {
    const bool done = pwrite(file_.get(), on ? "1" : "0", 1, 0) == 1;
    drain_write_events();
    return done;
}

// Mark before freezing and unmark after thawing, so that a kill in between never leaves an unmarked freeze.
bool CgroupFreezer::freeze() {
    const bool ours = is_ours();
    if (is_frozen()) {
        return ours;
    }
    return fsetxattr(file_.get(), mark, "1", 1, 0) == 0 && set_frozen(true);
}

bool CgroupFreezer::thaw() {
    return is_ours() && set_frozen(false) && fremovexattr(file_.get(), mark) == 0;
}

}  // namespace op
