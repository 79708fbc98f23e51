// Writes a session as one stream: all its blocks in the order written, interleaved with pieces of the kept
// images. doc/format.md has the layout.
#pragma once

#include "libop/base/unique_fd.h"
#include "libop/files/free_space.h"
#include "libop/images/image_sink.h"
#include "libop/writer/block_sink.h"

#include <atomic>
#include <mutex>
#include <set>

namespace op {

/// Thread-safe. Writes block while the reader is slow. Once a pipe has failed, every write throws.
class StreamWriter final : public BlockSink, public ImageSink {
public:
    /// If `replaces` is set, a regular file is truncated at the first write, and not before.
    StreamWriter(UniqueFd file, std::string name, bool replaces);

    std::uint64_t append(const std::string& file_name, std::string_view blocks) override;

    [[nodiscard]] bool store_file(int fd, const std::string& hash, const WriteLock& lock = {}) const override;
    [[nodiscard]] std::string store_symbols(std::string_view table) const override;
    [[nodiscard]] bool holds(const std::string& name) const override;
    [[nodiscard]] bool was_removed() const override { return false; }

    [[nodiscard]] bool is_broken() const { return failure_ != 0; }
    /// Call when the recorder is asked to exit. From then on, writes to a stuck reader time out.
    void expect_end() { is_ending_ = true; }

    [[nodiscard]] const std::string& name() const { return name_; }

private:
    void check_space(const SpaceBudget& budget, std::uint64_t bytes) const;
    void write(std::string_view blocks) const;
    void write_to_file(std::string_view bytes) const;
    void write_to_pipe(std::string_view bytes) const;
    void mark_sent(std::string name) const;

    UniqueFd file_;
    std::string name_;
    bool is_regular_;
    bool replaces_;

    mutable std::mutex mutex_;
    mutable bool has_begun_ = false;
    std::atomic<bool> is_ending_ = false;
    mutable std::atomic<int> failure_ = 0;  ///< An errno.
    mutable std::set<std::string> sent_;
    mutable SpaceBudget essential_space_{SpaceUse::essential};
    mutable SpaceBudget copy_space_{SpaceUse::optional};
};

}  // namespace op
