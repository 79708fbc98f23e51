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

/// The name of an image's sample file. It depends only on the image, so later recordings use the same file.
[[nodiscard]] std::string sample_file_name(const ImageInfo& image);

/// Moves the entries of `more` to the ends of the lists in `page`.
void append_page(JournalPage& page, JournalPage more);
void append_page(TablesPage& page, TablesPage more);

/// Encodes blocks in the format of a sample file.
[[nodiscard]] std::string encode_sample_blocks(std::span<const SampleBlock> blocks, std::uint32_t recording);

/// A failed write throws and leaves its file unchanged. Write tasks and tables before their samples.
class SessionWriter {
public:
    /// These two start a new recording, and write its manifest entry.
    SessionWriter(Directory dir, const Recording& recording);
    SessionWriter(const std::shared_ptr<BlockSink>& sink, const Recording& recording);
    /// Continues the recording with that number. Writes nothing yet.
    SessionWriter(std::shared_ptr<BlockSink> sink, std::uint32_t number);

    [[nodiscard]] std::uint32_t number() const { return recording_; }

    void write(const Recording& recording);
    void write(const Warning& warning);
    void write(const JournalPage& page);
    void write(const TablesPage& page);
    void write(const Window& window);

    /// Creates the file if these are its first samples.
    void write_samples(const std::string& file_name, std::span<const SampleBlock> blocks);
    /// Appends blocks of this recording that are already encoded.
    void append(const std::string& file_name, std::string_view blocks);

    /// Preallocates space, so that loss counts and the end marker can be written even when the disk is full.
    void reserve_space_for_accounts(std::uint64_t bytes);

    /// Without this, readers say that the recording was cut short.
    void finish(Nanoseconds time);

    [[nodiscard]] bool was_removed() const { return sink_->was_removed(); }

private:
    [[nodiscard]] std::string segment_name(std::string_view prefix) const;

    std::shared_ptr<BlockSink> sink_;
    std::uint32_t recording_;
    std::pmr::map<std::pmr::string, std::uint64_t> file_lengths_{lasting_memory()};
};

}  // namespace op
