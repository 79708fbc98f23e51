// Writes one recording of a session.
#pragma once

#include "libop/base/lasting_memory.h"
#include "libop/files/directory.h"
#include "libop/format/block.h"
#include "libop/format/entries.h"
#include "libop/format/sample_block.h"
#include "libop/writer/block_sink.h"

#include <map>
#include <memory>
#include <span>

namespace op {

/// The sample file for an image. It depends on the image alone, so later recordings find it again.
[[nodiscard]] std::string sample_file_name(const ImageInfo& image);

/// Moves the entries of `more` to the ends of the lists in `page`.
void append_page(JournalPage& page, JournalPage more);
void append_page(TablesPage& page, TablesPage more);

/// As a sample file holds them.
[[nodiscard]] std::string encode_sample_blocks(std::span<const SampleBlock> blocks, std::uint32_t recording);

/// A write that fails throws and leaves its file as it was. Write what rows refer to before the rows.
class SessionWriter {
public:
    /// These two add a recording, and write the manifest entry that makes a valid session.
    SessionWriter(Directory folder, const Recording& recording);
    SessionWriter(const std::shared_ptr<BlockSink>& sink, const Recording& recording);
    /// For a recording that has its number already. Writes nothing yet.
    SessionWriter(std::shared_ptr<BlockSink> sink, std::uint32_t number);

    [[nodiscard]] std::uint32_t number() const { return recording_; }

    void write(const Recording& recording);
    void write(const Warning& warning);
    void write(const JournalPage& page);
    void write(const TablesPage& page);
    void write(const Window& window);

    /// Creates the file if these are its first samples.
    void write_samples(const std::string& file_name, std::span<const SampleBlock> blocks);
    /// Whole blocks of this recording, as another file had them.
    void append(const std::string& file_name, std::string_view blocks);

    /// So that the count of what a full disk would not take can still be written, and the end.
    void reserve_room_for_accounts(std::uint64_t bytes);

    /// Without this, readers say that the recording was cut short.
    void finish(Nanoseconds time);

    [[nodiscard]] bool was_removed() const { return sink_->was_removed(); }

private:
    [[nodiscard]] std::string segment_name(std::string_view prefix) const;
    [[nodiscard]] std::string block(BlockKind kind, std::string_view payload) const;

    std::shared_ptr<BlockSink> sink_;
    std::uint32_t recording_;
    std::pmr::map<std::pmr::string, std::uint64_t> file_lengths_{lasting_memory()};
};

}  // namespace op
