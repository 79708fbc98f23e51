#include "pp/command/session_search.h"

#include "libop/base/shell_word.h"
#include "libop/base/text.h"
#include "libop/base/tool.h"
#include "libop/format/layout.h"
#include "libop/reader/session_reader.h"

#include <boost/filesystem/directory.hpp>
#include <boost/filesystem/operations.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

namespace op {
namespace {

namespace fs = boost::filesystem;

/// Where the sessions are, and which is meant when none is named.
struct SessionHome {
    fs::path samples;
    std::string default_session = layout::current_session;
};

/// A comparison looks for sessions twice.
void notice_once(const std::string& message) {
    static std::set<std::string> given;
    if (given.insert(message).second) {
        notice(message);
    }
}

/// 0, or an errno.
int check_access(const fs::path& path, int mode) {
    return faccessat(AT_FDCWD, path.c_str(), mode, AT_EACCESS) == 0 ? 0 : errno;
}

bool is_present(const fs::path& path) {
    return check_access(path, F_OK) == 0;
}

fs::path resolved(const fs::path& path) {
    boost::system::error_code error;
    const fs::path real = fs::canonical(path, error);
    return error ? path : real;
}

/// A folder with a dot is one that is being made or removed.
bool is_unfinished(const fs::path& folder) {
    const fs::path real = resolved(folder);
    return real.filename().string().starts_with('.') && real.parent_path().filename() == layout::sessions;
}

bool is_session(const fs::path& folder) {
    return !is_unfinished(folder) && is_session_folder(folder.string());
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

/// `typed` is the folder that the user gave, if any.
void require_session(const fs::path& folder, const SessionHome& home, const std::string& typed,
                     bool defaulted) {
    const int reason = is_unfinished(folder) ? ENOENT : check_access(folder / layout::manifest, R_OK);
    if (reason == 0 || (reason == ENOENT && is_session(folder))) {
        return;
    }
    if (reason != ENOENT && reason != ENOTDIR) {
        throw os_error(fmt::format("cannot read the session {}", folder.string()), reason,
                       reason == EACCES
                           ? "A session is private to the user who recorded it. "
                             "Run the report as that user or with sudo, or record with --group=NAME."
                           : "");
    }
    const std::string cause = fmt::format("no session in {}", folder.string());
    if (!typed.empty() &&
        is_present(fs::path(path_under(typed, layout::system_session_dir)) / layout::sessions)) {
        throw Error(cause,
                    fmt::format("That folder is an archive. Name it as archive:{}", shell_word(typed)));
    }
    std::string cure;
    if (const std::vector<std::string> others = sessions_in(home.samples); !others.empty()) {
        cure = fmt::format("The sessions in {} are: {}. Choose one with session:NAME.\n",
                           home.samples.string(), join(others, ", "));
    } else if (defaulted && !is_present(layout::local_session_dir)) {
        cure = fmt::format("There is no ./{} either.\n", layout::local_session_dir);
    }
    throw Error(cause, cure +
                           "Record one with 'operf COMMAND' or 'opcontrol --start', "
                           "or say where it is with --session-dir=DIR.");
}

void require_folder(const std::string& path, std::string_view role) {
    if (const int reason = check_access(path + "/", X_OK); reason != 0 || path.empty()) {
        throw os_error(fmt::format("cannot open the folder '{}', given as {}", path, role),
                       path.empty() ? ENOENT : reason, "Name a folder that exists, and that you can read.");
    }
}

/// OProfile's later releases leave the session directory at its original path.
fs::path session_dir_in(const std::string& archive, const std::string& session_dir) {
    const auto has_sessions = [](const fs::path& folder) {
        return is_present(folder / layout::sessions) ||
               check_access(folder / layout::sessions, F_OK) == EACCES;
    };
    if (!session_dir.empty()) {
        fs::path named = path_under(archive, resolved(fs::absolute(session_dir)).string());
        if (has_sessions(named)) {
            return named;
        }
    }
    std::vector<std::string> found{path_under(archive, layout::system_session_dir)};
    if (!has_sessions(found.front())) {
        found.clear();
        boost::system::error_code error;
        for (fs::recursive_directory_iterator
                 entry(archive, fs::directory_options::skip_permission_denied, error),
             end;
             !error && entry != end; entry.increment(error)) {
            if (entry->path().filename() == layout::sessions && !sessions_in(entry->path()).empty()) {
                found.push_back(entry->path().parent_path().string());
                entry.disable_recursion_pending();
            }
        }
    }
    if (found.empty()) {
        throw Error(fmt::format("{} is not an archive: there is no session in it", archive),
                    "Make one with 'oparchive --output-directory=DIR'.");
    }
    if (found.size() > 1) {
        throw Error(fmt::format("{} has several session directories: {}", archive, join(found, ", ")),
                    "Choose one with --session-dir, by its path within the archive.");
    }
    if (!session_dir.empty()) {
        notice_once(fmt::format("the archive has no {}; using {}", session_dir, found.front()));
    }
    return found.front();
}

SessionHome home_of(const std::string& session_dir, const std::string& archive) {
    if (archive.empty()) {
        return session_dir.empty() ? default_home() : home_in(session_dir);
    }
    require_folder(archive, "archive:");
    SessionHome home{session_dir_in(archive, session_dir) / layout::sessions};
    if (const std::vector<std::string> names = sessions_in(home.samples); names.size() == 1) {
        home.default_session = names.front();
    }
    return home;
}

}  // namespace

std::shared_ptr<const ImageSearch> image_search_of(const QueryOptions& query) {
    ImageSearch search = query.image_search;
    for (const std::string& root : search.roots) {
        require_folder(root, "--root");
    }
    if (const std::string& archive = query.specification.archive; !archive.empty()) {
        search.archive = archive;
        search.roots.insert(search.roots.begin(), archive);
        search.folders.push_back(path_under(archive, layout::archived_modules));
    }
    for (const std::string& folder : query.image_search.folders) {
        bool found = is_present(folder);
        for (const std::string& root : search.roots) {
            found |= is_present(search.folders.emplace_back(path_under(root, folder)));
        }
        if (!found) {
            notice_once(fmt::format("warning: there is no {}, which --image-path names", folder));
        }
    }
    return std::make_shared<ImageSearch>(std::move(search));
}

void add_image_search_options(std::vector<Option>& options, ImageSearch& search) {
    options.push_back({"root", 'R', "DIR", "look for binaries, debug files and sources below DIR",
                       [&search](const std::string& folder) { search.roots = {folder}; }});
    options.push_back({"image-path", 'p', "DIRS",
                       "search these for binaries that have moved, and for modules",
                       add_items(search.folders)});
    options.push_back({"trust-binaries", 0, "", "in OProfile's sessions, use a binary whatever its time",
                       set_flag(search.trust_binaries)});
}

Option trust_sources_option(ImageSearch& search) {
    return {"trust-sources", 0, "", "read source files that a binary's owner could not",
            set_flag(search.trust_sources)};
}

FoundSessions find_sessions(const std::string& session_dir, const Specification& specification) {
    const SessionHome home = home_of(session_dir, specification.archive);
    const bool defaulted = session_dir.empty() && specification.archive.empty();
    std::vector<std::string> names = specification.sessions;
    if (names.empty()) {
        names.push_back(home.default_session);
    }
    FoundSessions found;
    std::vector<fs::path> passed_over;
    passed_over.reserve(specification.excluded_sessions.size() + names.size());
    for (const std::string& excluded : specification.excluded_sessions) {
        passed_over.push_back(resolved(folder_of(home, excluded)));
        const auto is_it = [&](const std::string& name) {
            return resolved(folder_of(home, name)) == passed_over.back();
        };
        if (std::ranges::none_of(names, is_it)) {
            found.warnings.push_back(
                {"unmatched-filter",
                 fmt::format("'session-exclude:{}' matches none of the chosen sessions: {}", excluded,
                             join(names, ", "))});
        }
    }
    for (const std::string& name : names) {
        const fs::path folder = folder_of(home, name);
        if (std::ranges::find(passed_over, resolved(folder)) == passed_over.end()) {
            require_session(folder, home, is_path(name) ? name : session_dir, defaulted && !is_path(name));
            found.folders.push_back(folder.string());
            passed_over.push_back(resolved(folder));  // Naming one twice must not count it twice.
        }
    }
    if (found.folders.empty()) {
        throw Error("session-exclude: leaves no session to report on", "Name others with session:NAME.");
    }
    if (defaulted && !std::ranges::all_of(names, is_path)) {
        notice_once(fmt::format("using the session directory {}", home.samples.parent_path().string()));
    }
    return found;
}

std::vector<std::string> sessions_meant_by(const std::string& word, const std::string& session_dir,
                                           const std::string& archive) {
    const SessionHome home = home_of(session_dir, archive);
    std::vector<std::string> items =
        is_present(word) || is_present(home.samples / word) ? std::vector{word} : split_list(word);
    for (std::string& item : items) {
        const bool is_name =
            item.find('/') == std::string::npos && (is_present(home.samples / item) || !is_present(item));
        item.insert(0, is_name || is_path(item) ? "" : "./");
    }
    return items;
}

}  // namespace op
