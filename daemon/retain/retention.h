// Keeps `current` small while it is being recorded: decides when to compact, and sees each compaction
// through.
#pragma once

#include "daemon/keeper/image_keeper.h"
#include "daemon/output/session_output.h"
#include "daemon/retain/compaction.h"

#include <future>

namespace op {

/// For the recorder's thread, between two windows. The slow parts run on threads of their own.
class Retention {
public:
    /// Make it before the recording is added to `current`.
    Retention(const RetentionOptions& options, Directory root, std::shared_ptr<SessionFolder> current,
              const ImageStore& images, ImageKeeper& keeper);
    Retention(const Retention&) = delete;
    Retention& operator=(const Retention&) = delete;
    /// Gives up a compaction that is under way.
    ~Retention();

    /// `elapsed` is the recording's time.
    [[nodiscard]] bool is_due(Nanoseconds elapsed) const;
    /// Call it with all written, the keeper's watch begun before its results were taken, and the
    /// descriptions forgotten.
    void begin(const SessionOutput& output, Nanoseconds elapsed, RememberedTasks remembered);
    /// Commits a compaction that is ready. Call it often. Never throws.
    void carry_on(SessionOutput& output, Nanoseconds elapsed);
    /// At the end of a recording: waits a little for a compaction that a bound needs.
    void settle(SessionOutput& output, Nanoseconds elapsed);

private:
    [[nodiscard]] std::uint64_t session_room() const { return earlier_room_ + current_->growth(); }
    [[nodiscard]] std::uint64_t cost() const { return budget_.cost(session_room(), images_->room().taken); }
    [[nodiscard]] bool is_too_large() const;
    [[nodiscard]] bool is_too_old(Nanoseconds elapsed) const;
    [[nodiscard]] bool is_too_fine(Nanoseconds elapsed) const;
    void commit(SessionOutput& output, Compacted result);
    void clear_away(std::shared_ptr<SessionFolder> old, std::vector<std::string> unused_images);
    void remove_images(const std::vector<std::string>& names) const;
    void fail(const std::exception& error, Nanoseconds elapsed);
    void limit_images() const;

    RetentionOptions options_;
    Directory root_;
    Directory sessions_;
    std::shared_ptr<SessionFolder> current_;
    const ImageStore* images_;
    ImageKeeper* keeper_;
    SizeBudget budget_;                ///< As the last compaction found it.
    ImagesOfOthers images_of_others_;  ///< For the compaction that is under way alone.

    // In bytes on disk.
    std::uint64_t earlier_room_ = 0;  ///< Of recordings that `current` had before this one.
    std::uint64_t room_after_last_ = 0;
    std::uint64_t cost_after_last_ = 0;

    // In the recording's time.
    Nanoseconds began_at_ = 0;  ///< The last compaction.
    Nanoseconds not_before_ = 0;
    Nanoseconds looked_at_ = 0;   ///< The last compaction that succeeded.
    Nanoseconds oldest_age_ = 0;  ///< Of the windows, then.

    bool needs_a_look_ = false;  ///< At what was there before the recording began.
    bool is_for_bound_ = false;  ///< The compaction that is under way.
    bool has_told_of_crowding_ = false;
    bool has_told_of_excess_ = false;
    std::string last_failure_;
    CompactionRequest request_;
    std::stop_source stop_;
    std::atomic<Nanoseconds> patience_ = 0;  ///< With a report that is reading the old generation.
    std::future<Compacted> building_;
    std::future<void> clearing_;
};

}  // namespace op
