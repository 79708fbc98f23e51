#include "pp/source/open_as_user.h"

#include "libop/base/file_io.h"
#include "libop/base/file_owner.h"
#include "libop/base/text.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <climits>
#include <optional>
#include <system_error>
#include <thread>

namespace op {
namespace {

constexpr int no_follow_flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;

struct Credentials {
    uid_t user = any_user;
    gid_t group = any_user;
    std::vector<gid_t> groups;
};

Credentials credentials_of(uid_t user) {
    const passwd* entry = user != any_user ? getpwuid(user) : nullptr;
    if (entry == nullptr) {
        return {user};
    }
    const std::string name = entry->pw_name;
    Credentials credentials{user, entry->pw_gid, std::vector<gid_t>(NGROUPS_MAX)};
    int count = NGROUPS_MAX;
    count = std::max(getgrouplist(name.c_str(), credentials.group, credentials.groups.data(), &count), 0);
    credentials.groups.resize(static_cast<std::size_t>(count));
    return credentials;
}

/// Permanently switches the calling thread's ids. Uses the raw syscall, as glibc's changes every thread.
bool switch_credentials(const Credentials& credentials) {
    if (syscall(SYS_setgroups, credentials.groups.size(), credentials.groups.data()) != 0) {
        return false;
    }
    setfsgid(credentials.group);
    setfsuid(credentials.user);
    // setfsuid() and setfsgid() report no errors, but return the current id when given an invalid one.
    if (static_cast<gid_t>(setfsgid(static_cast<gid_t>(-1))) != credentials.group ||
        static_cast<uid_t>(setfsuid(static_cast<uid_t>(-1))) != credentials.user) {
        return false;
    }
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> no_capabilities{};
    return syscall(SYS_capset, &header, no_capabilities.data()) == 0;
}

/// Empty if we may not change ids.
std::optional<UniqueFd> open_with_credentials(const Credentials& credentials, const ResolvedPath& path) {
    std::optional<UniqueFd> file;
    int reason = 0;
    try {
        std::thread([&] {
            if (switch_credentials(credentials)) {
                // The user must also be able to follow the original path, with its links.
                const UniqueFd reached{open(path.original.c_str(), O_PATH | O_CLOEXEC)};
                file = reached ? open_beneath(path.base, path.components) : UniqueFd{};
                reason = errno;
            }
        }).join();
    } catch (const std::system_error&) {
        return std::nullopt;
    }
    errno = reason;
    return file;
}

/// `bit` is S_IROTH or S_IXOTH.
bool mode_allows(const Credentials& credentials, int fd, mode_t bit) {
    struct stat status{};
    if (fstat(fd, &status) != 0) {
        return false;
    }
    if (status.st_uid == credentials.user) {
        return (status.st_mode & (bit << 6U)) != 0;
    }
    const bool is_member = std::ranges::count(credentials.groups, status.st_gid) != 0;
    return (status.st_mode & (is_member ? bit << 3U : bit)) != 0 &&
           getxattr(descriptor_path(fd).c_str(), "system.posix_acl_access", nullptr, 0) <= 0;
}

UniqueFd open_by_modes(const Credentials& credentials, const ResolvedPath& path) {
    bool is_reachable = true;
    UniqueFd file = open_beneath(path.base, path.components,
                                 [&](int fd) { is_reachable &= mode_allows(credentials, fd, S_IXOTH); });
    // Users may read their own files, whatever ACLs the parent directories have.
    if (!file || owner_of_file(file.get()) == credentials.user ||
        (is_reachable && mode_allows(credentials, file.get(), S_IROTH))) {
        return file;
    }
    errno = EACCES;
    return {};
}

struct Link {
    uid_t owner = 0;
    std::string target;
};

/// Reads the owner and the target through one fd, so that both belong to the same link.
std::optional<Link> link_at(const std::string& path) {
    const UniqueFd fd{open(path.c_str(), no_follow_flags)};
    struct stat status{};
    if (!fd || fstat(fd.get(), &status) != 0 || !S_ISLNK(status.st_mode)) {
        return std::nullopt;
    }
    std::string target(PATH_MAX, '\0');
    const ssize_t length = readlinkat(fd.get(), "", target.data(), target.size());
    target.resize(static_cast<std::size_t>(std::max<ssize_t>(length, 0)));
    return length > 0 ? std::optional(Link{status.st_uid, target}) : std::nullopt;
}

}  // namespace

ResolvedPath resolve_path(const std::string& base, const std::string& path) {
    constexpr unsigned max_links = 40;  // As in the kernel.
    ResolvedPath resolved{base + "/" + path, base};
    std::vector<std::string> remaining;  // A stack: the next component is at the back.
    const auto push_components = [&](const std::string& relative_path) {
        const std::vector<std::string_view> components = split(relative_path, '/');
        remaining.insert(remaining.end(), components.rbegin(), components.rend());
    };
    push_components(path);
    for (unsigned links = 0; !remaining.empty();) {
        const std::string component = std::move(remaining.back());
        remaining.pop_back();
        if (component == ".." && resolved.components.empty()) {
            resolved.base += "/..";
        } else if (component == "..") {
            resolved.components.pop_back();
        } else if (!component.empty() && component != ".") {
            resolved.components.push_back(component);
            const std::optional<Link> link = link_at(resolved.base + "/" + join(resolved.components, "/"));
            if (!link || ++links > max_links) {
                continue;
            }
            resolved.link_owners.insert(link->owner);
            resolved.components.pop_back();
            if (link->target.starts_with('/')) {
                resolved.base = "/";
                resolved.components.clear();
            }
            push_components(link->target);
        }
    }
    return resolved;
}

UniqueFd open_beneath(const std::string& base, const std::vector<std::string>& components,
                      const std::function<void(int)>& visit) {
    UniqueFd directory;
    UniqueFd entry{open(base.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
    for (auto component = components.begin(); entry && component != components.end(); ++component) {
        directory = std::move(entry);
        if (visit) {
            visit(directory.get());
        }
        entry = UniqueFd{openat(directory.get(), component->c_str(), no_follow_flags)};
    }
    const auto is_regular = [](const UniqueFd& fd) {
        struct stat status{};
        if (!fd || fstat(fd.get(), &status) != 0) {
            return false;
        }
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return S_ISREG(status.st_mode);
    };
    if (!is_regular(entry)) {  // Merely opening a device can have effects.
        return {};
    }
    UniqueFd file{openat(directory.get(), components.back().c_str(),
                         O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
    return is_regular(file) ? std::move(file) : UniqueFd{};
}

UniqueFd open_as_user(uid_t user, const ResolvedPath& path) {
    const Credentials credentials = credentials_of(user);
    std::optional<UniqueFd> file = open_with_credentials(credentials, path);
    return file ? std::move(*file) : open_by_modes(credentials, path);
}

}  // namespace op
