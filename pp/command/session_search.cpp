#include "pp/command/session_search.h"

#include "libop/base/file_io.h"
#include "libop/base/real_path.h"
#include "libop/base/shell_word.h"
#include "libop/base/text.h"
#include "libop/base/tool.h"
#include "libop/format/block.h"
#include "libop/format/layout.h"
#include "libop/reader/session_reader.h"
#include "libop/stream/perf_magic.h"
#include "pp/fleet/fleet_reader.h"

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

/// Where the sessions are, and which of them is the default.
struct SessionLocation {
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

void notice_default(const fs::path& samples) {
    notice_once(fmt::format("using the session directory {}", samples.parent_path().string()));
}

/// 0, or an errno.
int check_access(const fs::path& path, int mode) {
    return faccessat(AT_FDCWD, path.c_str(), mode, AT_EACCESS) == 0 ? 0 : errno;
}

bool is_present(const fs::path& path) {
    return check_access(path, F_OK) == 0;
}

fs::path resolved(const fs::path& path) {
    return is_present(path) ? real_path(path.string()) : path;
}

/// A name that starts with a dot is a session that is being created or removed.
bool is_unfinished(const fs::path& directory) {
    const fs::path real = resolved(directory);
    return real.filename().string().starts_with('.') && real.parent_path().filename() == layout::sessions;
}

bool is_session(const fs::path& directory) {
    return !is_unfinished(directory) && holds_session(directory.string());
}

/// Accepts a session directory, a session, its "samples" parent, or the place where operf ran.
SessionLocation location_in(const fs::path& directory) {
    if (!is_present(directory / layout::sessions)) {
        if (is_session(directory)) {
            return {resolved(directory).parent_path(), resolved(directory).filename().string()};
        }
        if (resolved(directory).filename() == layout::sessions) {
            return {directory};
        }
        if (is_present(directory / layout::local_session_dir)) {
            return {directory / layout::local_session_dir / layout::sessions};
        }
    }
    return {directory / layout::sessions};
}

SessionLocation default_location() {
    const bool local = is_present(layout::local_session_dir);
    return {(local ? resolved(layout::local_session_dir) : layout::system_session_dir) / layout::sessions};
}

bool is_path(const std::string& name) {
    return name.starts_with('/') || name.starts_with('.');
}

fs::path directory_of(const SessionLocation& location, const std::string& name) {
    if (!is_path(name)) {
        return location.samples / name;
    }
    const fs::path current = location_in(name).samples / layout::current_session;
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

bool is_archive(const std::string& directory) {
    return is_present(fs::path(path_under(directory, layout::system_session_dir)) / layout::sessions);
}

/// Empty unless `path` is a stream or a recording of perf's.
std::string advice_to_import(const std::string& path) {
    const UniqueFd file = open_regular_file(path);
    const std::string start = file ? read_at(file.get(), 0, file_header_size) : "";
    const bool is_perfs = is_perf_magic(start.substr(0, perf_magic.size()));
    if (!is_perfs && start != file_header()) {
        return {};
    }
    return fmt::format("{0} is {1}. Make a session of it first: opimport {0}", shell_word(path),
                       is_perfs ? "a recording of perf's" : "a stream");
}

/// `typed` is the directory that the user gave, if any.
void require_session(const fs::path& directory, const SessionLocation& location, const std::string& typed,
                     bool defaulted) {
    const int reason = is_unfinished(directory) ? ENOENT : check_access(directory / layout::manifest, R_OK);
    if (reason == 0 || (reason == ENOENT && is_session(directory))) {
        return;
    }
    if (reason != ENOENT && reason != ENOTDIR) {
        throw os_error(fmt::format("cannot read the session {}", directory.string()), reason,
                       reason == EACCES
                           ? "A session is private to the user who recorded it. "
                             "Run the report as that user or with sudo, or record with --group=NAME."
                           : "");
    }
    const std::string cause = fmt::format("no session in {}", directory.string());
    if (const std::string advice = advice_to_import(typed); !advice.empty()) {
        throw Error(cause, advice);
    }
    if (!typed.empty() && is_archive(typed)) {
        throw Error(cause,
                    fmt::format("That folder is an archive. Name it as archive:{}", shell_word(typed)));
    }
    std::string cure;
    if (const std::vector<std::string> others = sessions_in(location.samples); !others.empty()) {
        cure = fmt::format("The sessions in {} are: {}. Choose one with session:NAME.\n",
                           location.samples.string(), join(others, ", "));
    } else if (defaulted && !is_present(layout::local_session_dir)) {
        cure = fmt::format("There is no ./{} either.\n", layout::local_session_dir);
    }
    throw Error(cause, cure +
                           "Record one with 'operf COMMAND' or 'opcontrol --start', "
                           "or say where it is with --session-dir=DIR.");
}

void require_directory(const std::string& path, std::string_view role) {
    if (const int reason = check_access(path + "/", X_OK); reason != 0 || path.empty()) {
        throw os_error(fmt::format("cannot open the folder '{}', given as {}", path, role),
                       path.empty() ? ENOENT : reason, "Name a folder that exists, and that you can read.");
    }
}

/// OProfile's later releases leave the session directory at its original path.
fs::path session_dir_in(const std::string& archive, const std::string& session_dir) {
    const auto has_sessions = [](const fs::path& directory) {
        return is_present(directory / layout::sessions) ||
               check_access(directory / layout::sessions, F_OK) == EACCES;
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

SessionLocation location_of(const std::string& session_dir, const std::string& archive) {
    if (archive.empty()) {
        return session_dir.empty() ? default_location() : location_in(session_dir);
    }
    require_directory(archive, "archive:");
    SessionLocation location{session_dir_in(archive, session_dir) / layout::sessions};
    if (const std::vector<std::string> names = sessions_in(location.samples); names.size() == 1) {
        location.default_session = names.front();
    }
    return location;
}

}  // namespace

std::shared_ptr<const ImageSearch> image_search_of(const QueryOptions& query) {
    ImageSearch search = query.image_search;
    for (const std::string& root : search.roots) {
        require_directory(root, "--root");
    }
    if (const std::string& archive = query.specification.archive; !archive.empty()) {
        search.archive = archive;
        search.roots.insert(search.roots.begin(), archive);
        search.folders.push_back(path_under(archive, layout::archived_modules));
    }
    for (const std::string& directory : query.image_search.folders) {
        bool found = is_present(directory);
        for (const std::string& root : search.roots) {
            found |= is_present(search.folders.emplace_back(path_under(root, directory)));
        }
        if (!found) {
            notice_once(fmt::format("warning: there is no {}, which --image-path names", directory));
        }
    }
    return std::make_shared<ImageSearch>(std::move(search));
}

void add_image_search_options(std::vector<Option>& options, ImageSearch& search) {
    options.push_back({"root", 'R', "DIR", "look for binaries, debug files and sources below DIR",
                       [&search](const std::string& directory) { search.roots = {directory}; }});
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

FoundSessions find_sessions_or_fleet(const std::string& session_dir, const Specification& specification) {
    if (specification.fleet.empty()) {
        return find_sessions(session_dir, specification);
    }
    if (tool_name() == "opannotate" || tool_name() == "opgprof") {
        throw fleet::needs_local_session(tool_name());
    }
    if (!specification.archive.empty() || !specification.sessions.empty() ||
        !specification.excluded_sessions.empty()) {
        throw Error("fleet: cannot be combined with session: or archive:",
                    "Choose among a fleet's recordings with host:, label: and time:.");
    }
    return {.fleet = fleet::open_fleet(specification.fleet)};
}

std::vector<std::string> all_sessions_in(const std::string& session_dir) {
    if (!session_dir.empty() && is_session(session_dir)) {
        return {session_dir};
    }
    const fs::path samples = location_of(session_dir, "").samples;
    std::vector<std::string> paths = sessions_in(samples);
    if (session_dir.empty() && !paths.empty()) {
        notice_default(samples);
    }
    for (std::string& path : paths) {
        path = (samples / path).string();
    }
    return paths;
}

FoundSessions find_sessions(const std::string& session_dir, const Specification& specification) {
    if (!specification.fleet.empty()) {
        throw fleet::needs_local_session(tool_name());
    }
    if (!specification.labels.empty() || !specification.excluded_labels.empty()) {
        throw Error("only a fleet has labels, which oppush gives it",
                    "Add fleet:URL, or choose with host:GLOB.");
    }
    const SessionLocation location = location_of(session_dir, specification.archive);
    const bool defaulted = session_dir.empty() && specification.archive.empty();
    std::vector<std::string> names = specification.sessions;
    if (names.empty()) {
        names.push_back(location.default_session);
    }
    FoundSessions found;
    std::vector<fs::path> skipped;
    skipped.reserve(specification.excluded_sessions.size() + names.size());
    for (const std::string& excluded : specification.excluded_sessions) {
        skipped.push_back(resolved(directory_of(location, excluded)));
        const auto is_match = [&](const std::string& name) {
            return resolved(directory_of(location, name)) == skipped.back();
        };
        if (std::ranges::none_of(names, is_match)) {
            found.warnings.push_back(
                {"unmatched-filter",
                 fmt::format("'session-exclude:{}' matches none of the chosen sessions: {}", excluded,
                             join(names, ", "))});
        }
    }
    for (const std::string& name : names) {
        const fs::path directory = directory_of(location, name);
        if (std::ranges::find(skipped, resolved(directory)) == skipped.end()) {
            require_session(directory, location, is_path(name) ? name : session_dir,
                            defaulted && !is_path(name));
            found.directories.push_back(directory.string());
            skipped.push_back(resolved(directory));  // Naming one twice must not count it twice.
        }
    }
    if (found.directories.empty()) {
        throw Error("session-exclude: leaves no session to report on", "Name others with session:NAME.");
    }
    if (defaulted && !std::ranges::all_of(names, is_path)) {
        notice_default(location.samples);
    }
    return found;
}

std::vector<std::string> sessions_meant_by(const std::string& word, const std::string& session_dir,
                                           const std::string& archive) {
    const SessionLocation location = location_of(session_dir, archive);
    std::vector<std::string> items =
        is_present(word) || is_present(location.samples / word) ? std::vector{word} : split_list(word);
    for (std::string& item : items) {
        const bool is_name =
            item.find('/') == std::string::npos && (is_present(location.samples / item) || !is_present(item));
        item.insert(0, is_name || is_path(item) ? "" : "./");
    }
    return items;
}

std::string advice_on_operands(const QueryOptions& query) {
    const fs::path samples = location_of(query.session_dir, "").samples;
    for (const std::string& word : query.specification.names) {
        if (word.starts_with("http://") || word.starts_with("https://")) {
            return fmt::format("Did you mean fleet:{}?", shell_word(word));
        }
        const auto advise = [&](std::string_view prefix) {
            return fmt::format("{0} was taken for the name of an image.\nDid you mean {1}{0}?",
                               shell_word(word), prefix);
        };
        if (const fs::path inner = location_in(word).samples;
            is_present(word + "/") &&
            (!sessions_in(inner).empty() || check_access(inner / layout::current_session, F_OK) == EACCES)) {
            const bool has_details = tool_name() == "opreport" && query.depth == Depth::addresses;
            return advise("--session-dir=") + (has_details ? "\nIn opreport, -d is --details." : "");
        }
        if (is_archive(word)) {
            return advise("archive:");
        }
        if (word.find('/') == std::string::npos && is_session(samples / word)) {
            return advise("session:");
        }
        if (std::string advice = advice_to_import(word); !advice.empty()) {
            return advice;
        }
    }
    return {};
}

}  // namespace op
