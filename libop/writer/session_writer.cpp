#include "libop/writer/session_writer.h"

#include "libop/base/content_hash.h"
#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/format/layout.h"
#include "libop/writer/session_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace op {
namespace {

// These keep a block well under max_payload_size: an entry takes about 12 KiB at most, and a row 50 bytes.
constexpr std::size_t entries_per_block = 1024;
constexpr std::size_t rows_per_block = 65536;

constexpr std::tuple journal_lists{&JournalPage::starts, &JournalPage::renames, &JournalPage::execs,
                                   &JournalPage::exits};
constexpr std::tuple tables_lists{&TablesPage::images,
                                  &TablesPage::contents,
                                  &TablesPage::contexts,
                                  &TablesPage::source_functions,
                                  &TablesPage::frames,
                                  &TablesPage::code_streams,
                                  &TablesPage::generated_functions,
                                  &TablesPage::code_changes,
                                  &TablesPage::causes};

template <class Page, class Lists>
void append_lists(Page& page, Page& more, const Lists& lists) {
    std::apply([&](auto... list) { (std::ranges::move(more.*list, std::back_inserter(page.*list)), ...); },
               lists);
}

/// Calls `use` with successive parts of `items`.
template <class Item, class Use>
void in_parts(const std::vector<Item>& items, std::size_t part_size, Use use) {
    for (std::size_t start = 0; start < items.size(); start += part_size) {
        const auto part = std::span(items).subspan(start, std::min(part_size, items.size() - start));
        use(std::vector<Item>(part.begin(), part.end()));
    }
}

template <class Entry>
std::string block_of(const Entry& entry, BlockKind kind, std::uint32_t recording) {
    return encode_block({kind, recording, encode_entry(entry)});
}

/// Splits a page into blocks of bounded size, keeping the order of `lists`.
template <class Page, class Lists>
std::string encode_page(const Page& page, const Lists& lists, BlockKind kind, std::uint32_t recording) {
    if (page.size() <= entries_per_block) {
        return block_of(page, kind, recording);
    }
    std::string blocks;
    const auto encode_list = [&](auto list) {
        in_parts(page.*list, entries_per_block, [&](auto items) {
            Page part;
            part.*list = std::move(items);
            blocks += block_of(part, kind, recording);
        });
    };
    std::apply([&](auto... list) { (encode_list(list), ...); }, lists);
    return blocks;
}

}  // namespace

std::string sample_file_name(const ImageInfo& image) {
    for (const auto& [kind, name] :
         {std::pair(ImageKind::anonymous, "anonymous"), std::pair(ImageKind::source, "source"),
          std::pair(ImageKind::unknown, "unknown")}) {
        if (image.kind == kind) {
            return fmt::format("{}{}", name, layout::samples_suffix);
        }
    }
    std::string label;
    for (const char letter : base_name(image.path).substr(0, 64)) {
        const bool inside = !label.empty() && std::string_view("._+-").find(letter) != std::string_view::npos;
        if (inside || std::isalnum(static_cast<unsigned char>(letter)) != 0) {
            label += letter;
        }
    }
    if (label.empty() || label.starts_with(layout::journal_prefix)) {  // Reserved for journal files.
        label.insert(0, "_");
    }
    const std::string identity =
        fmt::format("{} {} {} {}", image.path, image.build_id, image.stamp.size, image.stamp.modified);
    return fmt::format("{}-{:.12}{}", label, content_hash(identity), layout::samples_suffix);
}

void append_page(JournalPage& page, JournalPage more) {
    append_lists(page, more, journal_lists);
}

void append_page(TablesPage& page, TablesPage more) {
    append_lists(page, more, tables_lists);
}

std::string encode_sample_blocks(std::span<const SampleBlock> blocks, std::uint32_t recording) {
    std::string encoded;
    for (const SampleBlock& whole : blocks) {
        in_parts(whole.rows, rows_per_block, [&](std::vector<SampleRow> rows) {
            const SampleBlock part{whole.image, whole.event, whole.window_start, whole.window_length,
                                   std::move(rows)};
            encoded += encode_block({whole.kind, recording, encode_samples(part)});
        });
    }
    return encoded;
}

SessionWriter::SessionWriter(std::shared_ptr<BlockSink> sink, std::uint32_t number)
    : sink_(std::move(sink)), recording_(number) {}

SessionWriter::SessionWriter(Directory dir, const Recording& recording)
    : SessionWriter(std::make_shared<SessionFolder>(std::move(dir)), recording) {}

SessionWriter::SessionWriter(const std::shared_ptr<BlockSink>& sink, const Recording& recording)
    : SessionWriter(sink, sink->next_recording()) {
    Recording placed = recording;
    placed.directory_id = sink->directory_id();
    write(placed);
}

void SessionWriter::write(const Recording& recording) {
    append(layout::manifest, block_of(recording, BlockKind::recording, recording_));
}

void SessionWriter::write(const Warning& warning) {
    append(layout::manifest, block_of(warning, BlockKind::warning, recording_));
}

void SessionWriter::write(const JournalPage& page) {
    append(segment_name(layout::journal_prefix),
           encode_page(page, journal_lists, BlockKind::journal, recording_));
}

void SessionWriter::write(const TablesPage& page) {
    append(segment_name(layout::tables_prefix),
           encode_page(page, tables_lists, BlockKind::tables, recording_));
}

void SessionWriter::write(const Window& window) {
    append(segment_name(layout::windows_prefix), block_of(window, BlockKind::window, recording_));
}

void SessionWriter::write_samples(const std::string& file_name, std::span<const SampleBlock> blocks) {
    if (const std::string encoded = encode_sample_blocks(blocks, recording_); !encoded.empty()) {
        append(file_name, encoded);
    }
}

void SessionWriter::reserve_space_for_accounts(std::uint64_t bytes) {
    sink_->reserve_space(segment_name(layout::windows_prefix), bytes);
    sink_->reserve_space(layout::manifest, bytes);
}

void SessionWriter::finish(Nanoseconds time) {
    constexpr std::size_t max_listed_files = 100'000;  // More would not fit in a block.
    RecordingEnd end{.time = time};
    for (const auto& [name, length] : file_lengths_) {
        if (length != 0 && end.files.size() < max_listed_files) {
            end.files.push_back({std::string(name), length});
        }
    }
    try {
        append(layout::manifest, block_of(end, BlockKind::recording_end, recording_));
    } catch (const Error&) {  // On a full disk, there may still be space without the file list.
        append(layout::manifest, block_of(RecordingEnd{time}, BlockKind::recording_end, recording_));
    }
}

std::string SessionWriter::segment_name(std::string_view prefix) const {
    return fmt::format("{}.{:06}", prefix, recording_);
}

void SessionWriter::append(const std::string& file_name, std::string_view blocks) {
    const std::uint64_t length = sink_->append(file_name, blocks);
    file_lengths_[std::pmr::string(file_name)] = length;
}

}  // namespace op
