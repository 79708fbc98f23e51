#include "libop/files/users.h"

#include "libop/base/error.h"
#include "libop/base/text.h"

#include <endian.h>
#include <fmt/format.h>
#include <grp.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <pwd.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace op {
namespace {

/// Rejects -1, which means "no change" to chown().
std::optional<id_t> parse_id(const char* text) {
    const std::optional<std::uint64_t> number = parse_number(trim(text != nullptr ? text : ""));
    return number && *number < UINT32_MAX ? std::optional(static_cast<id_t>(*number)) : std::nullopt;
}

bool contains_user(uid_t user, const std::vector<UserIds>& users) {
    return std::ranges::count(users, user, &UserIds::user) != 0;
}

/// Whether only `trusted` users are in the group. This can be known only of a user's primary group: LDAP need
/// not list the members of others, and services get groups that /etc/group does not show.
bool is_private_group(gid_t id, const std::vector<UserIds>& trusted) {
    if (std::ranges::count(trusted, id, &UserIds::group) == 0) {
        return false;
    }
    bool has_untrusted_member = false;
    if (const group* entry = getgrgid(id)) {
        for (char** name = entry->gr_mem; *name != nullptr; ++name) {
            const passwd* member = getpwnam(*name);
            has_untrusted_member |= member != nullptr && !contains_user(member->pw_uid, trusted);
        }
    }
    setpwent();
    for (const passwd* user = getpwent(); user != nullptr && !has_untrusted_member; user = getpwent()) {
        has_untrusted_member = user->pw_gid == id && !contains_user(user->pw_uid, trusted);
    }
    endpwent();
    return !has_untrusted_member;
}

struct AclEntry {
    unsigned tag = 0;
    unsigned permissions = 0;
    id_t id = 0;
};

/// Empty if the file has no ACL.
std::vector<AclEntry> read_acl(int fd) {
    std::string bytes(XATTR_SIZE_MAX, '\0');
    const ssize_t size = fgetxattr(fd, "system.posix_acl_access", bytes.data(), bytes.size());
    bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    std::vector<AclEntry> entries;
    posix_acl_xattr_entry stored{};
    for (std::size_t at = sizeof(posix_acl_xattr_header); at + sizeof stored <= bytes.size();
         at += sizeof stored) {
        std::memcpy(&stored, &bytes[at], sizeof stored);
        entries.push_back({le16toh(stored.e_tag), le16toh(stored.e_perm), le32toh(stored.e_id)});
    }
    return entries;
}

}  // namespace

std::optional<UserIds> sudo_caller() {
    const std::optional<id_t> user = parse_id(secure_getenv("SUDO_UID"));
    if (geteuid() != 0 || !user || *user == 0) {
        return std::nullopt;
    }
    const passwd* entry = getpwuid(*user);
    return UserIds{*user, parse_id(secure_getenv("SUDO_GID")).value_or(entry != nullptr ? entry->pw_gid : 0)};
}

std::string user_name(uid_t user) {
    const passwd* entry = getpwuid(user);
    return entry != nullptr ? entry->pw_name : std::to_string(user);
}

std::string group_name(gid_t group) {
    const struct group* entry = getgrgid(group);
    return entry != nullptr ? entry->gr_name : std::to_string(group);
}

gid_t find_group(const std::string& name) {
    if (const group* entry = getgrnam(name.c_str())) {
        return entry->gr_gid;
    }
    if (const std::optional<id_t> number = parse_id(name.c_str())) {
        return *number;
    }
    throw Error(fmt::format("there is no group '{}'", printable(name)),
                "Give --group a name that 'getent group' lists, a group's number, or 'none'.");
}

std::string untrusted_writer(int fd, const struct stat& status, const std::vector<UserIds>& trusted) {
    if ((status.st_mode & S_IWOTH) != 0) {
        return "every user";
    }
    if ((status.st_mode & S_IWGRP) == 0) {  // With an ACL, this bit is the mask for all its entries.
        return {};
    }
    std::vector<AclEntry> entries = read_acl(fd);
    if (entries.empty()) {
        entries.push_back({ACL_GROUP_OBJ, ACL_WRITE});
    }
    for (const AclEntry& entry : entries) {
        if ((entry.permissions & ACL_WRITE) == 0) {
            continue;
        }
        if (entry.tag == ACL_USER && !contains_user(entry.id, trusted)) {
            return "the user " + user_name(entry.id);
        }
        const gid_t group = entry.tag == ACL_GROUP ? entry.id : status.st_gid;
        if ((entry.tag == ACL_GROUP || entry.tag == ACL_GROUP_OBJ) && !is_private_group(group, trusted)) {
            return "the group " + group_name(group);
        }
    }
    return {};
}

}  // namespace op
