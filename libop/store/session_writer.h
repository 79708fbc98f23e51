// Appends one recording to a session's folder.
#pragma once

#include "libop/base/directory.h"
#include "libop/store/block.h"
#include "libop/store/entries.h"
#include "libop/store/sample_block.h"

#include <map>
#include <span>

namespace op {

/// The sample file for an image. It depends on the image alone, so later recordings find it again.
[[nodiscard]] std::string sample_file_name(const ImageInfo& image);

/// One writer to a folder at a time: the caller holds the session directory's lock. A write that fails
/// throws and leaves its file as it was. Write what rows refer to before the rows.
class SessionWriter {
public:
    /// Writes the manifest entry, which makes the folder a valid session.
    SessionWriter(Directory folder, const Recording& recording);

    void write(const Warning& warning);
    void write(const JournalPage& page);
    void write(const TablesPage& page);
    void write(const Window& window);

    /// Creates the file if these are its first samples.
    void write_samples(const std::string& file_name, std::span<const SampleBlock> blocks);

    /// Without this, readers say that the recording was cut short.
    void finish(Nanoseconds time);

    [[nodiscard]] bool was_removed() const { return is_unlinked(manifest_lock_.get()); }

private:
    [[nodiscard]] std::string segment_name(std::string_view prefix) const;
    [[nodiscard]] std::string block(BlockKind kind, std::string_view payload) const;
    void append(const std::string& file_name, const std::string& blocks);

    Directory folder_;
    UniqueFd manifest_lock_;  ///< Tells readers that the last recording is still going on.
    std::uint32_t recording_ = 1;
    std::map<std::string, std::uint64_t> lengths_;
};

}  // namespace op
