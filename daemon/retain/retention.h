// Keeps `current` small while it is being recorded: decides when to compact, and runs each compaction.
//
// A compaction rewrites the session's files as a new generation, in four steps:
//   1. Plan which windows are merged or dropped, and what the others still need (session_plan.h).
//   2. Write the new generation beside `current` (generation_writer.h).
//   3. Append what was recorded meanwhile, and swap the two directories (generation_swap.h).
//   4. Remove the old generation once no report reads it, and the images that nothing needs.
// Only the third runs on the recorder's thread.
#pragma once

#include "daemon/keeper/image_keeper.h"
#include "daemon/output/session_output.h"
#include "daemon/retain/compaction.h"

#include <future>

namespace op {

/// For the recorder's thread, between two windows.
class Retention {
public:
    /// Make it before the recording is added to `current`.
    Retention(const RetentionOptions& options, Directory root, std::shared_ptr<SessionFolder> current,
              const ImageStore& images, ImageKeeper& keeper);
    Retention(const Retention&) = delete;
    Retention& operator=(const Retention&) = delete;
    /// Cancels a compaction that is under way.
    ~Retention();

    /// In all methods, `elapsed` is the time since the recording began.
    [[nodiscard]] bool is_due(Nanoseconds elapsed) const;
    /// Starts a compaction. Before it, in this order: start the ImageKeeper's watch of the images in use,
    /// write everything out, and have the pipeline forget its descriptions.
    void begin(const SessionOutput& output, Nanoseconds elapsed, RememberedTasks remembered);
    /// Commits a compaction that is ready. Call it often. Never throws.
    void commit_if_ready(SessionOutput& output, Nanoseconds elapsed);
    /// At the end of a recording: waits a little for a compaction that a limit needs.
    void wait_for_compaction(SessionOutput& output, Nanoseconds elapsed);

private:
    [[nodiscard]] std::uint64_t session_space() const { return earlier_space_ + current_->growth(); }
    [[nodiscard]] std::uint64_t cost() const { return budget_.cost(session_space(), images_->room().taken); }
    [[nodiscard]] bool is_too_large() const;
    [[nodiscard]] bool is_too_old(Nanoseconds elapsed) const;
    [[nodiscard]] bool needs_coarsening(Nanoseconds elapsed) const;
    void commit(SessionOutput& output, Compacted result);
    void start_cleanup(std::shared_ptr<SessionFolder> old, std::vector<std::string> unused_images);
    void remove_images(const std::vector<std::string>& names) const;
    void fail(const std::exception& error, Nanoseconds elapsed);
    void limit_images() const;

    RetentionOptions options_;
    Directory root_;
    Directory sessions_;
    std::shared_ptr<SessionFolder> current_;
    const ImageStore* images_;
    ImageKeeper* keeper_;
    SizeBudget budget_;                ///< As of the last compaction.
    ImagesOfOthers images_of_others_;  ///< Used only by the compaction's thread.

    // In bytes on disk.
    std::uint64_t earlier_space_ = 0;  ///< Of recordings that `current` had before this one.
    std::uint64_t space_after_last_ = 0;
    std::uint64_t cost_after_last_ = 0;

    // Times since the recording began.
    Nanoseconds began_at_ = 0;  ///< When the last compaction began.
    Nanoseconds not_before_ = 0;
    Nanoseconds succeeded_at_ = 0;  ///< When the last successful one began.
    Nanoseconds oldest_age_ = 0;    ///< The age of the oldest window at that time.

    bool needs_initial_scan_ = false;  ///< Of what was there before the recording began.
    bool is_for_limit_ = false;        ///< The running compaction is needed to keep a limit.
    bool has_logged_reserved_ = false;
    bool has_logged_excess_ = false;
    std::string last_failure_;
    CompactionRequest request_;
    std::stop_source stop_;
    std::atomic<Nanoseconds> reader_timeout_ = 0;  ///< For a report that is reading the old generation.
    std::future<Compacted> compaction_;
    std::future<void> cleanup_;
};

}  // namespace op
