// Queries the session on a thread of its own, so that no key waits for that.
#pragma once

#include "pp/command/query_options.h"
#include "pp/profile/family.h"
#include "pp/view/pages.h"

namespace op {

/// What the view is of.
struct ViewSource {
    QueryOptions query;  ///< Without its span of time.
    Arguments words;     ///< The same specification, as typed.
    std::string span;    ///< As after `time:`. Empty for all.
    SourceSearch sources;
    std::vector<std::string> directories;
    SnapshotSource fleet;  ///< In place of the directories.
    std::vector<Warning> warnings;
    bool is_live = false;
};

struct Snapshot {
    explicit Snapshot(Profile whole);
    Snapshot(const Snapshot&) = delete;
    Snapshot& operator=(const Snapshot&) = delete;

    /// What follows `time:` to select its windows, however long ago that was.
    [[nodiscard]] std::string span() const;

    Profile profile;
    StackTree tree;
    Family processes;
    Family threads;
};

class Loader {
public:
    struct Request {
        bool refreshes = false;
        std::string span;
        std::optional<PageRequest> page;
    };

    struct Answer {
        Request request;
        std::shared_ptr<const Snapshot> snapshot;  ///< Null if there is a problem.
        std::string problem;
        std::optional<Page> page;
    };

    explicit Loader(ViewSource source);
    Loader(const Loader&) = delete;
    Loader& operator=(const Loader&) = delete;
    /// It does not wait for a query to end.
    ~Loader();

    /// Replaces any request that has not been begun.
    void ask(Request request);
    [[nodiscard]] bool is_busy() const;
    /// Readable when there is an answer.
    [[nodiscard]] int fd() const;
    [[nodiscard]] std::optional<Answer> take();

private:
    class Worker;
    std::shared_ptr<Worker> worker_;
};

}  // namespace op
