// The library behind every report: open a session once, and query it any number of times.
//
// Nothing here prints, or changes a setting of the process. What a user should know is in the profile's
// notices and warnings.
#pragma once

#include "libop/reader/session_reader.h"
#include "pp/query/image_cache.h"
#include "pp/query/query.h"

namespace op {

/// Gives what one query reads. A fleet's servers sum differently for each.
using SnapshotSource = std::function<SessionSnapshot(const Query&)>;

struct OpenOptions {
    std::shared_ptr<const ImageSearch> image_search;
    /// How many images stay open between queries. Others are closed as soon as they have been named.
    std::size_t max_open_images = 64;
    std::vector<Warning> warnings;  ///< For every profile to carry.
    Announce announce_download;
    Nanoseconds now = wall_clock_now();  ///< What `time:` counts back from, until the first refresh().
    SnapshotSource source;               ///< If set, it takes the place of the directories.
    SpanChooser choose_spans;            ///< If set, it takes the place of `time:`.
    RecordingChooser keeps_recording;    ///< Likewise for `host:`.
};

/// A query found no samples. The diagnostics may say why.
class EmptyProfile : public Error {
public:
    EmptyProfile(const Error& error, const Profile& profile)
        : Error(error), notices(profile.notices), warnings(profile.session.warnings) {}

    std::vector<std::string> notices;
    std::vector<Warning> warnings;
};

/// Queries see the session as it was when it was opened or last refreshed. Not synchronized.
class OpenSession {
public:
    /// Sessions in several directories are summed. Throws if one cannot be read.
    explicit OpenSession(std::vector<std::string> directories, OpenOptions options = {});

    /// Throws EmptyProfile if no sample matches. Throws Error if the session cannot answer the query, or has
    /// been removed since it was opened.
    [[nodiscard]] Profile query(Query query) & { return answer(std::move(query), snapshot_); }
    /// The last query needs less memory, since it keeps nothing for the next.
    [[nodiscard]] Profile query(Query query) && { return answer(std::move(query), std::move(snapshot_)); }

    /// Takes in what a recorder has added, and reads the clock again. Images stay open unless their files
    /// have changed. Call it regularly: until then, a daemon waits to remove the files that it has compacted.
    /// If it throws, nothing has changed.
    void refresh();

private:
    Profile answer(Query query, SessionSnapshot snapshot);

    std::vector<std::string> directories_;
    OpenOptions options_;
    SessionSnapshot snapshot_;
    ImageCache images_;
};

}  // namespace op
