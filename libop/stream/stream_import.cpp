#include "libop/stream/stream_import.h"

#include "libop/base/content_hash.h"
#include "libop/base/error.h"
#include "libop/format/layout.h"
#include "libop/format/message.h"
#include "libop/images/image_piece.h"
#include "libop/images/image_store.h"
#include "libop/stream/stream_blocks.h"
#include "libop/writer/session_folder.h"
#include "libop/writer/session_writer.h"

#include <fmt/format.h>
#include <tsl/robin_map.h>

namespace op {
namespace {

class StreamImporter {
public:
    StreamImporter(const Directory& dir, std::string session) : root_(&dir), session_(std::move(session)) {
        check_session_is_new(dir, session_);
    }

    /// Returns false for a block that is malformed or out of place.
    bool take(const Block& block) {
        if (block.kind == BlockKind::recording) {
            abandon_recording();
            streamed_number_ = block.recording;
            return use<Recording>(block, [this](const Recording& recording) { writer().write(recording); });
        }
        if (block.kind == BlockKind::image_piece) {
            return take_piece(block.payload);
        }
        if (block.kind == BlockKind::symbols) {  // From within a damaged piece.
            return false;
        }
        if (block.recording != streamed_number_) {
            abandon_recording();
        }
        streamed_number_ = block.recording;
        const auto write = [this](const auto& entry) { writer().write(entry); };
        switch (block.kind) {
            case BlockKind::warning:
                return use<Warning>(block, write);
            case BlockKind::journal:
                return use<JournalPage>(block, [this](const JournalPage& page) { add_journal(page); });
            case BlockKind::window:
                return use<Window>(block, write);
            case BlockKind::tables:
                return use<TablesPage>(block, [this](const TablesPage& page) { add_tables(page); });
            case BlockKind::recording_end:
                return use<RecordingEnd>(block, [this](const RecordingEnd& end) { finish(end.time); });
            default:
                return add_rows(block);
        }
    }

    /// Ends the open recording as cut short. Ids are local to a recording, so the next one's blocks must
    /// never be added to it.
    void abandon_recording() {
        if (std::optional<SessionWriter> writer = std::exchange(writer_, std::nullopt)) {
            writer->write(
                Warning{"cut-short",
                        "a recording's stream was cut short, and all that it had yet to bring is missing"});
            was_cut_ = true;
        }
    }

    ImportedStream close(const std::string& name, const std::vector<Damage>& damage) {
        const bool is_only_cut = damage.size() == 1 && damage.front().is_torn && damage.front().reaches_end;
        if (!files_ && !damage.empty() && !is_only_cut) {
            throw Error(fmt::format("{} is damaged at offset {}, and no recording follows", name,
                                    damage.front().offset),
                        "Send it again, by a way that leaves its bytes as they are.");
        }
        if (!files_) {
            throw Error(fmt::format("{} ends before its first recording is described", name),
                        "Nothing was recorded into it. See what operf said.");
        }
        if (!damage.empty() && !(is_only_cut && writer_)) {
            result_.warnings.push_back(
                {"damaged",
                 fmt::format("the stream from {} was damaged at offset {}{}; what it had there is missing",
                             name, damage.front().offset, damage.size() > 1 ? " and further on" : "")});
            SessionWriter(files_, last_number_).write(result_.warnings.back());
        }
        abandon_recording();
        if (was_cut_) {
            result_.warnings.push_back({"cut-short", fmt::format("the stream from {} was cut short", name)});
        }
        return result_;
    }

private:
    struct LastIds {
        std::uint32_t task = 0;
        std::uint32_t image = 0;
        std::uint32_t context = 0;
    };

    template <class Entry, class Use>
    static bool use(const Block& block, Use action) {
        const std::optional<Entry> entry = decode_entry<Entry>(block.payload);
        if (entry) {
            action(*entry);
        }
        return entry.has_value();
    }

    /// Begins a recording if none is open. If its first block was lost, reports salvage what they can.
    SessionWriter& writer() {
        if (!files_) {
            check_session_is_new(*root_, session_);
            files_ = std::make_shared<SessionFolder>(
                root_->make_directory(layout::sessions).make_directory(session_));
        }
        if (writer_) {
            return *writer_;
        }
        sample_files_.clear();
        last_ids_ = {};
        return writer_.emplace(files_, ++last_number_);
    }

    /// Ids only increase. If they start again, a new recording has begun and its first block was lost.
    template <class Entry>
    void check_ids(const std::vector<Entry>& entries, std::uint32_t LastIds::* last) {
        if (!entries.empty() && number_of(entries.front().id) <= last_ids_.*last) {
            abandon_recording();
        }
        writer();
        last_ids_.*last = entries.empty() ? last_ids_.*last : number_of(entries.back().id);
    }

    void add_journal(const JournalPage& page) {
        check_ids(page.starts, &LastIds::task);
        writer().write(page);
    }

    void finish(Nanoseconds time) {
        if (std::optional<SessionWriter> writer = std::exchange(writer_, std::nullopt)) {
            writer->finish(time);
        }
    }

    void add_tables(const TablesPage& page) {
        check_ids(page.images, &LastIds::image);
        check_ids(page.contexts, &LastIds::context);
        for (const ImageInfo& image : page.images) {
            sample_files_[image.id] = sample_file_name(image);
        }
        writer().write(page);
    }

    bool add_rows(const Block& stored) {
        SampleBlock block;
        if (!decode_rows(stored, block)) {
            return false;
        }
        SessionWriter& recording = writer();  // First, since a new recording forgets the last one's files.
        const auto file = sample_files_.find(block.image);
        const std::string of_image = file != sample_files_.end() ? file->second : sample_file_name({});
        recording.write_samples(block.is_of_timeline() ? layout::timeline_file : of_image, {&block, 1});
        result_.samples += block.samples();
        return true;
    }

    bool take_piece(std::string_view payload) {
        ImagePiece piece;
        if (!message::try_decode(payload, piece) || !is_content_hash(piece.hash) ||
            piece.size > max_hashed_size || piece.offset > piece.size ||
            piece.bytes.size() > piece.size - piece.offset) {
            return false;
        }
        if (piece.offset == 0) {
            draft_.reset();
            draft_.emplace(root_->make_directory(layout::images),
                           piece.is_symbols ? symbols_file_name(piece.hash) : piece.hash);
        }
        if (!draft_ || draft_->size() != piece.offset) {
            return false;
        }
        draft_->add(piece.bytes);
        if (draft_->size() == piece.size) {
            // A wrong hash is not damage: the file changed while it was sent, and the tables record that.
            result_.images += draft_->publish() && !piece.is_symbols ? 1 : 0;
            draft_.reset();
        }
        return true;
    }

    const Directory* root_;
    std::string session_;
    std::shared_ptr<SessionFolder> files_;
    std::optional<SessionWriter> writer_;
    std::uint32_t last_number_ = 0;
    std::uint32_t streamed_number_ = 0;
    LastIds last_ids_;
    bool was_cut_ = false;
    tsl::robin_map<ImageId, std::string> sample_files_;
    std::optional<ImageDraft> draft_;
    ImportedStream result_;
};

}  // namespace

void check_session_is_new(const Directory& dir, const std::string& session) {
    const std::optional<Directory> taken = dir.make_directory(layout::sessions).find_directory(session);
    if (taken && !taken->list().empty()) {
        throw Error(taken->path() + " exists already", "Choose another name with --name, or remove it.");
    }
}

ImportedStream import_stream(StreamInput& input, const Directory& dir, const std::string& session) {
    StreamImporter importer(dir, session);
    const std::vector<Damage> damage = read_streamed_blocks(
        input, [&] { importer.abandon_recording(); },
        [&](const Block& block) { return importer.take(block); });
    return importer.close(input.name(), damage);
}

}  // namespace op
