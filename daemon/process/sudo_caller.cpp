#include "daemon/process/sudo_caller.h"

#include "libop/files/users.h"

#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

namespace op {
namespace {

/// By name. A variable without a value is to be removed.
using Variables = std::map<std::string, std::optional<std::string>>;

std::vector<gid_t> groups_of(const std::string& name, gid_t primary) {
    std::vector<gid_t> groups;
    int count = 0;
    // Each failure gives the number that it needs.
    while (getgrouplist(name.c_str(), primary, groups.data(), &count) < 0 &&
           static_cast<std::size_t>(count) > groups.size()) {
        groups.resize(static_cast<std::size_t>(count));
    }
    groups.resize(static_cast<std::size_t>(count));
    return groups;
}

/// Undoes what sudo set. What it removed is lost, except for the runtime directory, which has a known place.
Variables variables_of(const passwd& user) {
    Variables variables{{"HOME", user.pw_dir},
                        {"USER", user.pw_name},
                        {"LOGNAME", user.pw_name},
                        {"SHELL", *user.pw_shell != '\0' ? user.pw_shell : "/bin/sh"}};
    for (const char* name :
         {"SUDO_UID", "SUDO_GID", "SUDO_USER", "SUDO_HOME", "SUDO_COMMAND", "SUDO_TTY", "MAIL", "USERNAME"}) {
        variables[name] = std::nullopt;
    }
    const auto is_users = [&](const char* directory) {
        struct stat status{};
        return directory != nullptr && stat(directory, &status) == 0 && status.st_uid == user.pw_uid;
    };
    if (!is_users(std::getenv("XDG_RUNTIME_DIR"))) {
        const std::string usual = fmt::format("/run/user/{}", user.pw_uid);
        variables["XDG_RUNTIME_DIR"] = is_users(usual.c_str()) ? std::optional(usual) : std::nullopt;
    }
    return variables;
}

int become(const UserIds& ids, const std::vector<gid_t>& groups, const Variables& variables) {
    if (setgroups(groups.size(), groups.data()) != 0 || setresgid(ids.group, ids.group, ids.group) != 0 ||
        setresuid(ids.user, ids.user, ids.user) != 0) {
        return errno;
    }
    for (const auto& [name, value] : variables) {
        if ((value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str())) != 0) {
            return errno;
        }
    }
    return 0;
}

}  // namespace

std::optional<ChildStep> step_to_become_sudo_caller() {
    const std::optional<UserIds> caller = sudo_caller();
    if (!caller) {
        const char* id = std::getenv("SUDO_UID");
        if (geteuid() != 0 || (id != nullptr && std::string_view(id) == "0")) {
            return std::nullopt;
        }
        throw Error("--as-caller needs the user who called sudo, and SUDO_UID names none",
                    "Run 'sudo operf --as-caller COMMAND' from that user's shell, or leave the option out.");
    }
    const passwd* user = getpwuid(caller->user);
    if (user == nullptr) {
        throw Error(fmt::format("sudo's caller, uid {}, has no account, so its groups and home are unknown",
                                caller->user),
                    "Leave out --as-caller, and start the command with setpriv.");
    }
    // Looking up groups may overwrite the entry.
    const std::string name = user->pw_name;
    const Variables variables = variables_of(*user);
    return ChildStep{std::bind_front(become, *caller, groups_of(name, caller->group), variables),
                     "cannot run the command as " + name,
                     "That needs CAP_SETUID and CAP_SETGID, and in a user namespace, ids that are mapped."};
}

}  // namespace op
