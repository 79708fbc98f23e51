#include "daemon/output/session_dir.h"

#include "daemon/output/control_socket.h"
#include "daemon/output/generation_recovery.h"
#include "daemon/output/leftovers.h"
#include "daemon/output/sharing.h"
#include "daemon/system/proc_scan.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/base/tool.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <thread>

namespace op {
namespace {

constexpr const char* lock_name = "lock";

int pid_in(int fd) {
    return static_cast<int>(parse_number(trim(read_at(fd, 0, 32))).value_or(0));
}

UniqueFd open_lock(const Directory& directory, int tries_left = 3) {
    try {
        // Whoever can read it can lock it, and so keep a recorder from starting.
        Directory unshared = directory.duplicate();
        unshared.set_access({directory.access().owner});
        return unshared.open_file(lock_name, O_RDWR | O_CREAT);
    } catch (const Error& error) {
        if (error.error_number() == EMLINK && tries_left > 0) {  // So it seems just as its holder removes it.
            return open_lock(directory, tries_left - 1);
        }
        if (error.error_number() != EACCES && error.error_number() != EROFS &&
            error.error_number() != EPERM) {
            throw;
        }
        throw os_error(fmt::format("cannot write to the folder {}", directory.path()), error.error_number(),
                       "Choose a folder that you can write to, with --session-dir.");
    }
}

/// Imports share the lock, where a recorder has it alone.
bool is_held_by_import(int fd) {
    struct flock lock{.l_type = F_WRLCK};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_RDLCK;
}

/// Whether the lock's holder will release it in a moment: a killed recorder that is still exiting, or
/// opcontrol at a --save or --reset.
bool is_about_to_release(int pid) {
    if (read_file(fmt::format("/proc/{}/comm", pid)) == "opcontrol\n") {
        return true;
    }
    const auto pending = read_proc_field(fmt::format("/proc/{}/status", pid), "ShdPnd:", 16);
    // With no such process, the holder has only just taken the lock, and its pid is not in it yet.
    return !pending || (*pending & (1U << (SIGKILL - 1U))) != 0;
}

bool is_oprofiles(const Directory& sessions, const std::string& name) {
    const auto holds = [&](std::string_view entry) {
        return faccessat(sessions.fd(), fmt::format("{}/{}", name, entry).c_str(), F_OK, AT_EACCESS) == 0;
    };
    return holds("{root}") || holds("{kern}");
}

}  // namespace

RecorderLock::RecorderLock(const Directory& directory)
    : directory_(&directory), marked_(directory.duplicate()) {
    constexpr int max_attempts = 1000;
    struct stat status{};
    // A holder removes the file as it leaves, and a lock on the removed file would guard nothing.
    for (int attempt = 0; status.st_nlink == 0; ++attempt) {
        file_ = open_lock(directory);
        struct flock lock{.l_type = F_WRLCK};
        if (fcntl(file_.get(), F_OFD_SETLK, &lock) != 0) {
            if (errno != EAGAIN && errno != EACCES) {
                throw os_error("cannot lock " + directory.path_of(lock_name));
            }
            if (is_held_by_import(file_.get())) {
                throw Error(directory.path() + " is in use by opimport",
                            "Wait for it to end, or choose another folder with --session-dir.");
            }
            if (attempt < max_attempts && is_about_to_release(pid_in(file_.get()))) {
                std::this_thread::sleep_for(std::chrono::milliseconds(10));
                continue;
            }
            throw Error(fmt::format("{} is in use by another recorder, pid {}", directory.path(),
                                    pid_in(file_.get())),
                        "Wait for it to end, or choose another folder with --session-dir.");
        }
        if (fstat(file_.get(), &status) != 0) {
            throw os_error("cannot read " + directory.path_of(lock_name));
        }
    }
    was_stale_ = status.st_size != 0;
    if (ftruncate(file_.get(), 0) != 0) {
        throw os_error("cannot write " + directory.path_of(lock_name));
    }
    // The lock holds without the pid, and a full disk must not stand in the way of a reset.
    dprintf(file_.get(), "%d\n", getpid());
    struct flock mark{.l_type = F_RDLCK};
    fcntl(marked_.fd(), F_OFD_SETLK, &mark);
}

RecorderLock::~RecorderLock() {
    if (!was_removed()) {
        unlinkat(directory_->fd(), lock_name, 0);
    }
}

std::optional<int> RecorderLock::holder(const Directory& directory) {
    UniqueFd file;
    try {
        file = directory.open_file(lock_name, O_RDONLY);
    } catch (const Error& error) {
        if (error.error_number() == EACCES) {
            return listening_daemon(directory);
        }
        if (error.error_number() != ENOENT) {
            throw;
        }
    }
    struct flock lock{.l_type = F_RDLCK};
    const bool held = file && fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    return held ? std::optional(pid_in(file.get())) : std::nullopt;
}

bool RecorderLock::appears_held(const std::string& directory_path) {
    struct stat status{};
    if (stat(directory_path.c_str(), &status) != 0) {
        return false;
    }
    // By inode alone: on btrfs and overlayfs, the device there is not the one that stat() gives.
    const std::string inode = fmt::format(":{} 0 EOF", status.st_ino);
    const std::string locks = read_file("/proc/locks").value_or("");
    return std::ranges::any_of(split(locks, '\n'), [&](std::string_view line) {
        return line.ends_with(inode) && line.find("OFDLCK") != std::string_view::npos;
    });
}

SessionDir::SessionDir(Directory directory) : directory_(std::move(directory)), lock_(directory_) {
    remove_leftovers(directory_);
    if (const std::optional<Directory> found = directory_.find_directory(layout::sessions)) {
        recover_generations(*found);
    }
}

SessionDir::SessionDir(const std::string& path, const std::string& group, bool for_sudo_caller)
    : SessionDir(open_for_writing(path, {group_to_share_with(group), for_sudo_caller})) {
    apply_access(directory_);
}

void SessionDir::check_access() const {
    const Directory directory = sessions();
    for (const char* name : {".", layout::current_session, layout::previous_session}) {
        if (directory.find_directory(name) && !is_oprofiles(directory, name) &&
            faccessat(directory.fd(), name, W_OK, AT_EACCESS) != 0) {
            throw os_error("cannot write to the folder " + directory.path_of(name));
        }
    }
}

ImageStore SessionDir::image_store() const {
    return ImageStore::for_recorder(directory_.make_directory(layout::images));
}

void SessionDir::set_aside_if_oprofiles(const std::string& name) const {
    const Directory directory = sessions();
    if (!is_oprofiles(directory, name)) {
        return;
    }
    std::string new_name = "oprofile-" + name;
    for (int number = 2; directory.contains(new_name); ++number) {
        new_name = fmt::format("oprofile-{}-{}", name, number);
    }
    directory.rename(name, new_name);
    notice(fmt::format("{0} was recorded by OProfile, and is kept as {1}; report on it with session:{1}",
                       directory.path_of(name), new_name));
}

Directory SessionDir::current() const {
    set_aside_if_oprofiles(layout::current_session);
    sessions().adopt(layout::current_session);
    return sessions().make_directory(layout::current_session);
}

bool SessionDir::has_current() const {
    const std::optional<Directory> current = sessions().find_directory(layout::current_session);
    return current && !current->list().empty();
}

/// Renames first, so that no report ever sees half a session.
void SessionDir::discard(const std::string& name) const {
    set_aside_if_oprofiles(name);
    sessions().remove(discarded_session);
    if (sessions().contains(name)) {
        sessions().rename(name, discarded_session);
        sessions().remove(discarded_session);
    }
}

void SessionDir::make_current_previous() const {
    set_aside_if_oprofiles(layout::current_session);
    if (has_current()) {
        discard(layout::previous_session);
        sessions().rename(layout::current_session, layout::previous_session);
    }
}

void check_session_name(const std::string& name) {
    constexpr std::size_t max_length = 200;
    if (name.empty() || name.size() > max_length || name.starts_with('.') ||
        name.find('/') != std::string::npos) {
        throw Error(
            fmt::format("'{}' cannot be the name of a session", name),
            fmt::format("Give a name of up to {} bytes with no directory part and no dot at its start.",
                        max_length));
    }
}

void SessionDir::check_save_name(const std::string& name) const {
    check_session_name(name);
    if (name == layout::current_session || sessions().contains(name)) {
        throw Error(fmt::format("the session {} already exists", sessions().path_of(name)),
                    "Choose another name, or remove that folder.");
    }
}

void SessionDir::save_current(const std::string& name) const {
    check_save_name(name);
    sessions().rename(layout::current_session, name);
    if (is_oprofiles(sessions(), name)) {
        notice(fmt::format("that session was recorded by OProfile; report on it with session:{}", name));
    }
}

}  // namespace op
