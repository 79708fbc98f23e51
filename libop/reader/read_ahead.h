// Reads, checks and expands the blocks of a session's sample files on a second thread. That is about half the
// work of a report on a large session.
#pragma once

#include "libop/reader/session_files.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace op {

/// While it lives, nothing else may read through `files`.
class ReadAhead {
public:
    /// For fewer bytes a thread is not worth starting.
    static constexpr std::uint64_t least_for_a_thread = std::uint64_t{256} << 10U;

    ReadAhead(const SessionFiles& files, Progress& progress);
    ReadAhead(const ReadAhead&) = delete;
    ReadAhead& operator=(const ReadAhead&) = delete;
    ~ReadAhead();

    /// Gives and throws just what SessionFiles::read() would, for the next of its samples().
    [[nodiscard]] std::vector<Damage> read_next(const SessionFiles::BlockVisitor& visit);

private:
    /// Successive blocks of one file.
    struct Batch {
        std::vector<std::pair<Block, std::size_t>> blocks;  ///< With the size of each one's payload.
        std::string payloads;
        bool is_last = false;
        std::vector<Damage> damage;  ///< In the last: that of the whole file.
        std::exception_ptr failure;

        [[nodiscard]] std::size_t size() const;
    };

    void read_files();
    /// Waits for room. Throws if the batch is no longer wanted.
    void put(Batch batch);
    Batch take();

    const SessionFiles* files_;
    Progress* progress_;
    std::size_t next_file_ = 0;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Batch> batches_;
    std::size_t waiting_bytes_ = 0;
    bool is_abandoned_ = false;
    std::jthread reader_;  // Last, so that it ends first.
};

}  // namespace op
