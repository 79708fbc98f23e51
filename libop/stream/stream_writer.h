// A session as one stream: the blocks of all its files in the order of their writing, and the kept images
// in pieces among them. No file is named in it. doc/format.md has the layout.
#pragma once

#include "libop/base/unique_fd.h"
#include "libop/files/free_space.h"
#include "libop/images/image_sink.h"
#include "libop/writer/block_sink.h"

#include <atomic>
#include <mutex>
#include <set>

namespace op {

/// Synchronized. Writing waits for a slow reader. Once a pipe has failed, every write throws.
class StreamWriter final : public BlockSink, public ImageSink {
public:
    /// With `replaces`, a regular file is emptied at the first write, and not before.
    StreamWriter(UniqueFd file, std::string name, bool replaces);

    std::uint64_t append(const std::string& file_name, std::string_view blocks) override;

    [[nodiscard]] bool store_file(int fd, const std::string& hash) const override;
    [[nodiscard]] std::string store_symbols(std::string_view table) const override;
    [[nodiscard]] bool holds(const std::string& name) const override;
    [[nodiscard]] bool was_removed() const override { return false; }

    [[nodiscard]] bool is_broken() const { return failure_ != 0; }
    /// A signal has asked the recorder to end, so a reader that is stuck is given up.
    void expect_end() { is_ending_ = true; }

    [[nodiscard]] const std::string& name() const { return name_; }

private:
    void check_space(const SpaceBudget& budget, std::uint64_t bytes) const;
    void write(std::string_view blocks) const;
    void write_to_file(std::string_view bytes) const;
    void write_to_pipe(std::string_view bytes) const;
    void note_sent(std::string name) const;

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
