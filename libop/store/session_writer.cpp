#include "libop/store/session_writer.h"

#include "libop/base/content_hash.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/store/layout.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace op {
namespace {

// Both keep a block well under max_payload_size, at some 8 KiB an entry and 50 bytes a row at worst.
constexpr std::size_t entries_per_block = 1024;
constexpr std::size_t rows_per_block = 65536;

/// Calls `use` with successive parts of `items`.
template <class Item, class Use>
void in_parts(const std::vector<Item>& items, std::size_t part_size, Use use) {
    for (std::size_t start = 0; start < items.size(); start += part_size) {
        const auto part = std::span(items).subspan(start, std::min(part_size, items.size() - start));
        use(std::vector<Item>(part.begin(), part.end()));
    }
}

/// A page as payloads of bounded size, its lists in the order given.
template <class Page, class... Lists>
std::vector<std::string> encode_page(const Page& page, Lists... lists) {
    if (page.size() <= entries_per_block) {
        return {encode_entry(page)};
    }
    std::vector<std::string> payloads;
    const auto encode_list = [&](auto list) {
        in_parts(page.*list, entries_per_block, [&](auto items) {
            Page part;
            part.*list = std::move(items);
            payloads.push_back(encode_entry(part));
        });
    };
    (encode_list(lists), ...);
    return payloads;
}

/// Segments count too, so that a damaged manifest never leads to a number being used twice.
std::uint32_t last_recording_number(const Directory& folder, int manifest) {
    std::uint32_t last = 0;
    const std::uint64_t length = stamp_of(manifest).value_or(FileStamp{}).size;
    std::ignore = read_blocks(manifest, length, folder.path_of(layout::manifest), [&](const Block& block) {
        last = std::max(last, block.recording);
        return true;
    });
    for (const std::string& name : folder.list()) {
        last = std::max(
            last, static_cast<std::uint32_t>(parse_number(name.substr(name.find('.') + 1)).value_or(0)));
    }
    return last;
}

}  // namespace

std::string sample_file_name(const ImageInfo& image) {
    if (image.kind == ImageKind::anonymous || image.kind == ImageKind::unknown) {
        return fmt::format("{}{}", image.kind == ImageKind::anonymous ? "anonymous" : "unknown",
                           layout::samples_suffix);
    }
    std::string label;
    for (const char letter : base_name(image.path).substr(0, 64)) {
        const bool inside = !label.empty() && std::string_view("._+-").find(letter) != std::string_view::npos;
        if (inside || std::isalnum(static_cast<unsigned char>(letter)) != 0) {
            label += letter;
        }
    }
    if (label.empty() || label.starts_with(layout::journal_prefix)) {  // Only the journal's names start so.
        label.insert(0, "_");
    }
    const std::string identity =
        fmt::format("{} {} {} {}", image.path, image.build_id, image.stamp.size, image.stamp.modified);
    return fmt::format("{}-{:.12}{}", label, content_hash(identity), layout::samples_suffix);
}

SessionWriter::SessionWriter(Directory folder, const Recording& recording)
    : folder_(std::move(folder)), manifest_lock_(folder_.open_file(layout::manifest, O_RDWR | O_CREAT)) {
    struct flock lock{.l_type = F_WRLCK};
    fcntl(manifest_lock_.get(), F_OFD_SETLK, &lock);
    recording_ = last_recording_number(folder_, manifest_lock_.get()) + 1;
    append(layout::manifest, block(BlockKind::recording, encode_entry(recording)));
}

void SessionWriter::write(const Warning& warning) {
    append(layout::manifest, block(BlockKind::warning, encode_entry(warning)));
}

void SessionWriter::write(const JournalPage& page) {
    std::string blocks;
    for (const std::string& payload : encode_page(page, &JournalPage::starts, &JournalPage::renames,
                                                  &JournalPage::execs, &JournalPage::exits)) {
        blocks += block(BlockKind::journal, payload);
    }
    append(segment_name(layout::journal_prefix), blocks);
}

void SessionWriter::write(const TablesPage& page) {
    std::string blocks;
    for (const std::string& payload :
         encode_page(page, &TablesPage::images, &TablesPage::contents, &TablesPage::contexts,
                     &TablesPage::frames, &TablesPage::code_streams, &TablesPage::generated_functions)) {
        blocks += block(BlockKind::tables, payload);
    }
    append(segment_name(layout::tables_prefix), blocks);
}

void SessionWriter::write(const Window& window) {
    append(segment_name(layout::windows_prefix), block(BlockKind::window, encode_entry(window)));
}

void SessionWriter::write_samples(const std::string& file_name, std::span<const SampleBlock> blocks) {
    std::string encoded;
    for (const SampleBlock& whole : blocks) {
        in_parts(whole.rows, rows_per_block, [&](std::vector<SampleRow> rows) {
            const SampleBlock part{whole.image, whole.event, whole.window_start, whole.window_length,
                                   std::move(rows)};
            encoded += block(whole.arcs ? BlockKind::arcs : BlockKind::samples, encode_samples(part));
        });
    }
    if (!encoded.empty()) {
        append(file_name, encoded);
    }
}

void SessionWriter::finish(Nanoseconds time) {
    RecordingEnd end{.time = time};
    for (const auto& [name, length] : lengths_) {
        end.files.push_back({name, length});
    }
    append(layout::manifest, block(BlockKind::recording_end, encode_entry(end)));
}

std::string SessionWriter::segment_name(std::string_view prefix) const {
    return fmt::format("{}.{:06}", prefix, recording_);
}

std::string SessionWriter::block(BlockKind kind, std::string_view payload) const {
    return encode_block({.kind = kind, .recording = recording_, .payload = payload});
}

void SessionWriter::append(const std::string& file_name, const std::string& blocks) {
    const UniqueFd file = folder_.open_file(file_name, O_WRONLY | O_CREAT);
    const auto size = static_cast<std::uint64_t>(lseek(file.get(), 0, SEEK_END));
    const std::uint64_t start = size < file_header_size ? 0 : size;
    const std::string bytes = start == 0 ? file_header() + blocks : blocks;
    lseek(file.get(), static_cast<off_t>(start), SEEK_SET);
    try {
        write_all(file.get(), bytes, folder_.path_of(file_name));
    } catch (const Error&) {
        if (ftruncate(file.get(), static_cast<off_t>(start)) == 0 && start == 0) {
            folder_.remove(file_name);
        }
        throw;
    }
    lengths_[file_name] = start + bytes.size();
}

}  // namespace op
