#include "pp/query/session_search.h"

#include "libop/base/text.h"
#include "libop/base/tool.h"
#include "libop/store/layout.h"

#include <boost/filesystem/directory.hpp>
#include <boost/filesystem/operations.hpp>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

namespace op {
namespace {

namespace fs = boost::filesystem;

/// Where the sessions are, and which is meant when none is named.
struct SessionHome {
    fs::path samples;
    std::string default_session = layout::current_session;
};

/// 0, or an errno.
int check_access(const fs::path& path, int mode) {
    return faccessat(AT_FDCWD, path.c_str(), mode, AT_EACCESS) == 0 ? 0 : errno;
}

bool is_present(const fs::path& path) {
    return check_access(path, F_OK) == 0;
}

bool is_session(const fs::path& folder) {
    return is_present(folder / layout::manifest);
}

fs::path resolved(const fs::path& path) {
    boost::system::error_code error;
    const fs::path real = fs::canonical(path, error);
    return error ? path : real;
}

/// Besides a session directory, takes a session, a samples folder, or the folder where operf ran.
SessionHome home_in(const fs::path& folder) {
    if (!is_present(folder / layout::sessions)) {
        if (is_session(folder)) {
            return {resolved(folder).parent_path(), resolved(folder).filename().string()};
        }
        if (resolved(folder).filename() == layout::sessions) {
            return {folder};
        }
        if (is_present(folder / layout::local_session_dir)) {
            return {folder / layout::local_session_dir / layout::sessions};
        }
    }
    return {folder / layout::sessions};
}

SessionHome default_home() {
    const bool local = is_present(layout::local_session_dir);
    return {(local ? resolved(layout::local_session_dir) : layout::system_session_dir) / layout::sessions};
}

bool is_path(const std::string& name) {
    return name.starts_with('/') || name.starts_with('.');
}

fs::path folder_of(const SessionHome& home, const std::string& name) {
    if (!is_path(name)) {
        return home.samples / name;
    }
    const fs::path current = home_in(name).samples / layout::current_session;
    return resolved(!is_session(name) && is_session(current) ? current : name);
}

std::vector<std::string> sessions_in(const fs::path& samples) {
    std::vector<std::string> names;
    boost::system::error_code error;
    for (fs::directory_iterator entry(samples, error), end; !error && entry != end; entry.increment(error)) {
        if (is_session(entry->path())) {
            names.push_back(entry->path().filename().string());
        }
    }
    std::ranges::sort(names);
    return names;
}

void require_session(const fs::path& folder, const SessionHome& home, bool defaulted) {
    const int reason = check_access(folder / layout::manifest, R_OK);
    if (reason == 0) {
        return;
    }
    if (reason != ENOENT && reason != ENOTDIR) {
        throw os_error(fmt::format("cannot read the session {}", folder.string()), reason,
                       reason == EACCES ? "A session is private to the user who recorded it. "
                                          "Run the report as that user, or with sudo."
                                        : "");
    }
    std::string cure;
    if (const std::vector<std::string> others = sessions_in(home.samples); !others.empty()) {
        cure = fmt::format("The sessions in {} are: {}. Choose one with session:NAME.\n",
                           home.samples.string(), join(others, ", "));
    } else if (defaulted && !is_present(layout::local_session_dir)) {
        cure = fmt::format("There is no ./{} either.\n", layout::local_session_dir);
    }
    throw Error(fmt::format("no session in {}", folder.string()),
                cure +
                    "Record one with 'operf COMMAND' or 'opcontrol --start', "
                    "or say where it is with --session-dir=DIR.");
}

}  // namespace

std::vector<std::string> find_sessions(const std::string& session_dir, const Specification& specification) {
    const SessionHome home = session_dir.empty() ? default_home() : home_in(session_dir);
    std::vector<std::string> names = specification.sessions;
    if (names.empty()) {
        names.push_back(home.default_session);
    }
    std::vector<fs::path> passed_over;
    passed_over.reserve(specification.excluded_sessions.size() + names.size());
    for (const std::string& name : specification.excluded_sessions) {
        passed_over.push_back(resolved(folder_of(home, name)));
    }
    std::vector<std::string> folders;
    for (const std::string& name : names) {
        const fs::path folder = folder_of(home, name);
        if (std::ranges::find(passed_over, resolved(folder)) == passed_over.end()) {
            require_session(folder, home, session_dir.empty());
            folders.push_back(folder.string());
            passed_over.push_back(resolved(folder));  // Naming one twice must not count it twice.
        }
    }
    if (folders.empty()) {
        throw Error("session-exclude: leaves no session to report on", "Name others with session:NAME.");
    }
    if (session_dir.empty() && !std::ranges::all_of(names, is_path)) {
        notice(fmt::format("using the session directory {}", home.samples.parent_path().string()));
    }
    return folders;
}

}  // namespace op
