#include "daemon/output/sharing.h"

#include "libop/base/error.h"
#include "libop/base/tool.h"
#include "libop/events/machine.h"
#include "libop/files/users.h"
#include "libop/format/layout.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/capability.h>

#include <algorithm>
#include <array>

namespace op {
namespace {

/// SESSION-DIR may be a home directory, whose mode is not ours to change.
bool holds_only_sessions(const Directory& directory) {
    constexpr auto ours = std::to_array<std::string_view>(
        {layout::sessions, layout::images, layout::oprofile_abi, "lock", "control", "lost+found"});
    return std::ranges::all_of(directory.list(),
                               [&](const std::string& name) { return std::ranges::count(ours, name) != 0; });
}

/// Lets the readers through SESSION-DIR itself, which never changes its owner.
void allow_traversal(const Directory& directory) {
    const FileAccess access = directory.access();
    const struct stat status = directory.status_of(".");
    const auto has = [&status](mode_t bits) { return (status.st_mode & bits) == bits; };
    const bool stops_owner = geteuid() == 0 && status.st_uid != access.owner && !has(S_IXOTH);
    const bool stops_group =
        access.shared && !has(status.st_gid == access.group ? S_IRGRP | S_IXGRP : S_IROTH | S_IXOTH);
    if (!stops_owner && !stops_group) {
        return;
    }
    mode_t mode = status.st_mode & ALLPERMS;
    mode |= stops_owner ? S_IXOTH : 0;
    mode = stops_group ? (mode & ~mode_t{S_IWGRP}) | S_IRGRP | S_IXGRP : mode;
    if (!holds_only_sessions(directory) ||
        (stops_group && fchown(directory.fd(), FileAccess::same_owner, access.group) != 0) ||
        fchmod(directory.fd(), mode) != 0) {
        notice(fmt::format(
            "warning: {} is closed to {}, and is left so; give --session-dir a folder that holds nothing "
            "else",
            directory.path(),
            stops_group ? "the group " + group_name(access.group) : user_name(access.owner)));
    }
}

void close_to_other_groups(const Directory& sessions) {
    const FileAccess wanted = sessions.access();
    Directory closer = sessions.duplicate();
    closer.set_access({});
    for (const std::string& name : sessions.list()) {
        const struct stat status = sessions.status_of(name);
        const bool is_open =
            (status.st_mode & S_IRWXG) != 0 && (!wanted.shared || status.st_gid != wanted.group);
        // A session of OProfile's has no manifest, and is never changed.
        if (is_open && S_ISDIR(status.st_mode) && sessions.contains(name + "/" + layout::manifest)) {
            closer.adopt(name);
        }
    }
}

/// Some file systems have no owners or modes, and a container may not know the user.
void check_outcome(const Directory& sessions) {
    const FileAccess wanted = sessions.access();
    const struct stat status = sessions.status_of(".");
    if (wanted.is_applied_to(status)) {
        return;
    }
    if (wanted.shared && (status.st_gid != wanted.group || (status.st_mode & S_IRGRP) == 0)) {
        throw Error(
            fmt::format("cannot share {} with the group {}", sessions.path(), group_name(wanted.group)),
            "Choose a folder of your own on a file system that has groups, or use --group=none.");
    }
    if (geteuid() == 0 || status.st_uid == geteuid()) {
        notice(fmt::format("warning: {} cannot be made private to {}: it belongs to {}, with mode {:o}",
                           sessions.path(), user_name(wanted.owner), user_name(status.st_uid),
                           status.st_mode & ACCESSPERMS));
    }
}

}  // namespace

std::optional<gid_t> group_to_share_with(const std::string& name) {
    if (name.empty()) {
        return std::nullopt;
    }
    const gid_t group = find_group(name);
    if (group != getegid() && group_member(group) == 0 && !has_capability(CAP_CHOWN)) {
        throw Error(
            fmt::format("cannot share with the group {}: {} is not in it", name, user_name(geteuid())),
            "Choose a group that 'id' lists. Any other takes root, with CAP_CHOWN.");
    }
    return group;
}

void apply_access(const Directory& session_dir) {
    const Directory sessions = session_dir.make_directory(layout::sessions);
    close_to_other_groups(sessions);
    sessions.access().apply(sessions.fd());
    check_outcome(sessions);
    sessions.adopt("oprofiled.log");
    session_dir.adopt(layout::images);
    allow_traversal(session_dir);
}

}  // namespace op
