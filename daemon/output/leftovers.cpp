#include "daemon/output/leftovers.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/format/layout.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <csignal>
#include <thread>

namespace op {
namespace {

std::optional<struct stat> status_of(const Directory& directory, const char* name) {
    struct stat status{};
    return fstatat(directory.fd(), name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? std::optional(status)
                                                                            : std::nullopt;
}

/// Its recorder was killed before it had written a byte. Saved, it would be a session that nothing can read.
bool was_never_begun(const Directory& session) {
    const std::optional<struct stat> manifest = status_of(session, layout::manifest);
    return manifest && manifest->st_size == 0 && session.list().size() == 1;
}

void tidy_sessions(const Directory& sessions) {
    sessions.remove(".discarded");
    if (const std::optional<Directory> current = sessions.find_directory(layout::current_session)) {
        remove_drafts(*current);
        if (was_never_begun(*current)) {
            current->remove(layout::manifest);
        }
    }
}

bool is_about_to_release(int pid) {
    const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
    constexpr std::string_view pending_key = "\nShdPnd:\t";
    const std::size_t pending = status.find(pending_key);
    // With no such process, the holder has only just taken the lock, and its pid is not in it yet.
    if (pending == std::string::npos || status.starts_with("Name:\topcontrol\n")) {
        return true;
    }
    const std::uint64_t signals =
        parse_number(status.substr(pending + pending_key.size(), 16), 16).value_or(0);
    return (signals & (1U << (SIGKILL - 1U))) != 0;
}

}  // namespace

void remove_drafts(const Directory& directory) {
    for (const std::string& name : directory.list()) {
        if (name.starts_with(".copying") || (name.starts_with(".draft.") && name.ends_with(".tmp"))) {
            unlinkat(directory.fd(), name.c_str(), 0);
        }
    }
}

void remove_leftovers(const Directory& session_dir) {
    if (const auto socket = status_of(session_dir, "control"); socket && S_ISSOCK(socket->st_mode)) {
        unlinkat(session_dir.fd(), "control", 0);
    }
    try {
        if (const std::optional<Directory> images = session_dir.find_directory(layout::images)) {
            remove_drafts(*images);
        }
        if (const std::optional<Directory> sessions = session_dir.find_directory(layout::sessions)) {
            tidy_sessions(*sessions);
        }
    } catch (const Error&) {  // If it matters, whatever needs that directory will say so.
        return;
    }
}

bool wait_for_exiting_holder(int pid, int attempt) {
    constexpr int max_attempts = 1000;
    if (attempt >= max_attempts || !is_about_to_release(pid)) {
        return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return true;
}

}  // namespace op
