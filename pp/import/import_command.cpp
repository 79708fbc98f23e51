#include "pp/import/import_command.h"

#include "libop/base/file_io.h"
#include "libop/base/real_path.h"
#include "libop/base/shell_word.h"
#include "libop/format/layout.h"
#include "libop/stream/stream_import.h"
#include "libop/writer/draft_session.h"
#include "libop/writer/import_lock.h"
#include "libop/writer/open_for_writing.h"
#include "pp/command/session_search.h"
#include "pp/import/oprofile_import.h"
#include "pp/import/perf_command.h"
#include "pp/import/stream_command.h"

#include <boost/filesystem/operations.hpp>
#include <fcntl.h>
#include <fmt/format.h>

namespace op {
namespace {

namespace fs = boost::filesystem;

void convert_streamed(const std::string& source, const ImportOptions& options) {
    const QueryOptions& query = options.query;
    const std::string& given = options.output.empty() ? query.session_dir : options.output;
    const std::string destination = given.empty() ? layout::local_session_dir : given;
    const std::string name = options.session_name(layout::current_session);
    StreamInput input = open_stream(source);
    const bool has_oprofile_options = !options.abi_file.empty() || !query.specification.sessions.empty() ||
                                      !query.specification.archive.empty();
    if ((has_oprofile_options || options.has_search_options() || options.by_cpu) && !is_from_perf(input)) {
        throw Error("a stream has its images with it, and is one session",
                    "Give only --session-dir and --name.");
    }
    if (has_oprofile_options) {
        throw Error("a recording of perf's is one session", "Leave out --abi, session: and archive:.");
    }
    // A pipe's first bytes may be long in coming, so what can be refused without them is.
    const Directory dir = open_for_writing(destination);
    const UniqueFd lock = lock_for_import(dir);
    check_session_is_new(dir, name);
    if (is_from_perf(input)) {
        exec_perf_importer(input, {destination, name, *image_search_of(query), options.by_cpu});
    }
    convert_stream(input, dir, name);
}

std::string session_dir_of(const std::string& source, const std::string& session_dir) {
    // Prefer the path as typed, so that open_for_writing() can still see and refuse a symbolic link.
    const fs::path typed =
        fs::path(session_dir.empty() ? layout::local_session_dir : session_dir) / layout::sessions;
    const fs::path found = fs::path(real_path(source)).parent_path();
    boost::system::error_code ignored;
    const fs::path sessions = fs::equivalent(typed, found, ignored) ? typed : found;
    if (sessions.filename() != layout::sessions) {
        throw Error(source + " is not in a session directory", "Say where to write with --output=DIR.");
    }
    return sessions.parent_path().string();
}

/// Finds the session to convert. Replaces the usual advice, which is about recording, if there is none.
std::string find_source(const std::string& place, bool is_operand, const Specification& specification) {
    if (access(place.c_str(), F_OK) != 0 && is_operand) {
        const int reason = errno;
        throw os_error("cannot read " + place, reason,
                       "Give a stream, a recording of perf's, or a session of OProfile's.");
    }
    try {
        return find_sessions(place, specification).directories.front();
    } catch (const Error& error) {
        if (const std::string data = is_operand ? (fs::path(place) / "perf.data").string() : "perf.data";
            is_perf_data(data)) {
            throw Error(error.what(), fmt::format("Did you mean 'opimport {}'?", shell_word(data)));
        }
        if (is_operand || !specification.sessions.empty() || !specification.archive.empty()) {
            throw;
        }
        throw Error(error.what(),
                    "Name a session of OProfile's. For a stream on standard input, give - as the source.");
    }
}

}  // namespace

int run_opimport(const Arguments& arguments) {
    ImportOptions options;
    const std::optional<Arguments> words = parse_command_line(describe_import(options), arguments);
    if (!words) {
        return 0;
    }
    Arguments tags;
    Arguments sources;
    for (const std::string& word : *words) {
        (word.starts_with("session:") || word.starts_with("archive:") ? tags : sources).push_back(word);
    }
    const Specification& specification = options.query.specification = parse_specification(tags);
    if (sources.size() > 1 || specification.sessions.size() > 1) {
        throw Error("only one whole session can be converted at a time", "Run opimport once for each.");
    }
    if (options.force) {
        notice("--force is not needed: files are always converted, and a session is never replaced");
    }
    const bool is_streamed =
        !sources.empty() && (is_stream(sources.front()) || is_perf_data(sources.front()));
    if (options.by_cpu && !is_streamed) {
        throw Error("--separate-cpu is only for a recording of perf's", "Leave it out.");
    }
    if (!sources.empty() && !is_streamed && open_regular_file(sources.front())) {
        convert_oprofile_file(sources.front(), options);
        return 0;
    }
    const std::string& session_dir = options.query.session_dir;
    if (!sources.empty() && !session_dir.empty() && !options.output.empty()) {
        throw Error("both --session-dir and --output name the destination", "Leave out one of them.");
    }
    if (is_streamed) {
        convert_streamed(sources.front(), options);
        return 0;
    }
    const bool source_is_named = !sources.empty() || !specification.archive.empty();
    const std::string usual_place = source_is_named ? "" : session_dir;
    const std::string source =
        find_source(sources.empty() ? usual_place : sources.front(), !sources.empty(), specification);
    std::string destination = options.output;
    if (destination.empty() && source_is_named) {
        destination = session_dir.empty() ? layout::local_session_dir : session_dir;
    } else if (destination.empty()) {
        destination = session_dir_of(source, session_dir);
    }
    convert_oprofile_session(source, destination, options);
    return 0;
}

}  // namespace op
