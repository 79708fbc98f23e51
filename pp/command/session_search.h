// Finds the directories of the sessions that a report is about, and says where their images may be.
#pragma once

#include "libop/cli/command_line.h"
#include "pp/command/query_options.h"
#include "pp/query/open_session.h"

namespace op {

struct FoundSessions {
    std::vector<std::string> directories;
    std::vector<Warning> warnings;
    SnapshotSource fleet;  ///< In place of the directories.
};

/// An empty `session_dir` means the default, which is announced on standard error. If a session cannot be
/// read, the error lists those that can.
[[nodiscard]] FoundSessions find_sessions(const std::string& session_dir, const Specification& specification);

/// The same, but the specification may name a fleet.
[[nodiscard]] FoundSessions find_sessions_or_fleet(const std::string& session_dir,
                                                   const Specification& specification);

/// All in a session directory, or the one that `session_dir` itself is. None if there is no such directory.
[[nodiscard]] std::vector<std::string> all_sessions_in(const std::string& session_dir);

/// Turns a word into items for `session:`. It is tried as a session's name, a directory, and a list of those.
[[nodiscard]] std::vector<std::string> sessions_meant_by(const std::string& word,
                                                         const std::string& session_dir,
                                                         const std::string& archive);

/// From the query's options and its archive. Throws for a root that is not there.
[[nodiscard]] std::shared_ptr<const ImageSearch> image_search_of(const QueryOptions& query);

/// Appends --root, --image-path and --trust-binaries.
void add_image_search_options(std::vector<Option>& options, ImageSearch& search);

/// For the tools that read source files.
[[nodiscard]] Option trust_sources_option(ImageSearch& search);

/// For a specification that matched nothing: if one of its plain words is no image but a session, an archive
/// or a recording, how to name that. Otherwise empty.
[[nodiscard]] std::string advice_on_operands(const QueryOptions& query);

}  // namespace op
