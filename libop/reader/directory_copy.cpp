// Makes the files of an archive's copy of a session, with only the rows and the span that were chosen.
#include "libop/base/progress.h"
#include "libop/format/entries.h"
#include "libop/format/layout.h"
#include "libop/reader/native_directory.h"

#include <fmt/format.h>

namespace op {

/// Copies block by block, so that the copy of a session that is still being written ends cleanly.
class NativeDirectory::Copy {
public:
    Copy(NativeDirectory& source, const SessionReader::FileVisitor& visit, bool with_command_lines)
        : source_(&source),
          session_(source.session_),
          visit_(&visit),
          with_command_lines_(with_command_lines),
          first_chosen_(source.chosen_parts().front().number) {}

    void make(const SessionReader::RowFilter& keeps) {
        const SessionFiles& files = source_->files_;
        copy_samples(keeps);
        source_->finish_rows();
        for (const FileLength& file : files.journal()) {
            finish_file(file.name, rewritten(file, [&](const Block& block) { return journal_block(block); }));
        }
        const auto if_chosen = [&](const Block& block) {
            return source_->chosen_part(block.recording) != nullptr ? encode_block(block) : "";
        };
        for (const FileLength& file : files.tables()) {
            finish_file(file.name, rewritten(file, if_chosen));
        }
        finish_file(fmt::format("{}.{:06}", layout::windows_prefix, first_chosen_), windows());
        const std::string last = file_header() + manifest();
        files.check_not_removed();
        (*visit_)(layout::manifest, last);
    }

private:
    template <class Entry>
    static std::string block_of(BlockKind kind, std::uint32_t recording, const Entry& entry) {
        return encode_block({kind, recording, encode_entry(entry)});
    }

    void finish_file(const std::string& name, const std::string& blocks) {
        if (!blocks.empty()) {
            (*visit_)(name, file_header() + blocks);
            lengths_.push_back({name, file_header_size + blocks.size()});
        }
    }

    void copy_samples(const SessionReader::RowFilter& keeps) {
        std::string blocks;
        const RowVisitor copy_block = [&](Part& part, const Block& block, SampleBlock& rows) {
            SampleBlock kept = rows;
            if (!part.merger.translate(rows)) {
                return false;
            }
            const std::vector<SampleRow> stored = std::exchange(kept.rows, {});
            for (std::size_t i = 0; i < stored.size(); ++i) {
                if (keeps(rows, rows.rows[i], part.merger.index())) {
                    kept.rows.push_back(stored[i]);
                    if (!kept.is_of_timeline()) {
                        chosen_processes_.insert(
                            session_->tasks[session_->contexts[rows.rows[i].context].task].process);
                    }
                } else if (kept.has_samples()) {
                    left_out_[block.recording] += stored[i].samples;
                    part.indexed->windows.leave_out(kept, stored[i].samples);
                }
            }
            blocks +=
                kept.rows.empty() ? "" : encode_block({block.kind, block.recording, encode_samples(kept)});
            return true;
        };
        Progress progress = Progress::nested("copying samples", source_->files_.sample_bytes());
        source_->read_all_blocks(
            progress,
            [&](const FileLength&, const Block& block) { return source_->read_block(block, copy_block); },
            [&](const FileLength& file) { finish_file(file.name, std::exchange(blocks, {})); });
    }

    /// Joins what `rewrite` makes of each intact block. Loading the session has already warned of damage.
    template <class Rewrite>
    [[nodiscard]] std::string rewritten(const FileLength& file, Rewrite rewrite) const {
        std::string blocks;
        std::ignore = source_->files_.read(file, [&](const Block& block) {
            blocks += rewrite(block);
            return true;
        });
        return blocks;
    }

    [[nodiscard]] std::string journal_block(const Block& block) const {
        const auto part = source_->parts_.find(block.recording);
        if (part == source_->parts_.end()) {
            return {};
        }
        if (with_command_lines_ && left_out_.empty() && !session_->span) {
            return encode_block(block);
        }
        std::optional<JournalPage> page =
            block.kind == BlockKind::journal ? decode_entry<JournalPage>(block.payload) : std::nullopt;
        if (!page) {
            return {};
        }
        const auto clear_unless_chosen = [&](TaskId stored, std::string& command_line) {
            const TaskId process = session_->tasks[part->second.merger.task(stored)].process;
            if (!with_command_lines_ || process == TaskId::none || !chosen_processes_.contains(process)) {
                command_line.clear();
            }
        };
        for (TaskStart& start : page->starts) {
            clear_unless_chosen(start.id, start.command_line);
        }
        for (TaskExec& exec : page->execs) {
            clear_unless_chosen(exec.task, exec.command_line);
        }
        return block_of(block.kind, block.recording, *page);
    }

    [[nodiscard]] std::string windows() const {
        std::string blocks;
        for (const auto& [number, part] : source_->parts_) {
            std::vector<Window> all = part.is_chosen ? part.indexed->windows.copies() : std::vector<Window>{};
            if (const auto found = left_out_.find(number); found != left_out_.end()) {
                all.push_back(
                    {.counters{{fmt::format("{}archive", counter_group::left_out), found->second}}});
            }
            if (part.missing_samples != 0) {
                all.push_back(missing_note(part.missing_samples));
            }
            if (const PrunedPart& pruned = source_->index_.pruned;
                pruned.until != 0 && number == first_chosen_) {
                all.push_back(pruned_note(pruned));
            }
            for (const Window& window : all) {
                blocks += block_of(BlockKind::window, number, window);
            }
        }
        return blocks;
    }

    [[nodiscard]] std::string manifest() const {
        std::string blocks;
        for (const auto& [number, part] : source_->parts_) {
            const IndexedRecording& indexed = *part.indexed;
            blocks += block_of(BlockKind::recording, number, indexed.recording);
            for (const Warning& warning : indexed.warnings) {
                blocks += part.is_chosen && !is_damage_warning(warning)
                              ? block_of(BlockKind::warning, number, warning)
                              : "";
            }
        }
        // The copy's files are intact, so only warnings can say what it lacks.
        std::vector<Warning> lacks = source_->audit_.damage();
        if (session_->span) {
            UsedSpan used;
            for (const auto& [number, part] : source_->parts_) {
                part.indexed->windows.add_to(used);
            }
            lacks.push_back({"left-out", "this archive has only the span " + span_text(used)});
        }
        for (const Warning& warning : lacks) {
            blocks += block_of(BlockKind::warning, first_chosen_, warning);
        }
        for (const auto& [number, part] : source_->parts_) {
            const IndexedRecording& indexed = *part.indexed;
            if (indexed.state != RecordingState::cut_short || indexed.is_salvaged || !part.is_chosen) {
                blocks += block_of(BlockKind::recording_end, number,
                                   RecordingEnd{indexed.windows.duration(), lengths_});
            }
        }
        return blocks;
    }

    NativeDirectory* source_;
    const Session* session_;
    const SessionReader::FileVisitor* visit_;
    bool with_command_lines_;
    std::uint32_t first_chosen_;
    std::vector<FileLength> lengths_;
    std::map<std::uint32_t, std::uint64_t> left_out_;  ///< Samples, by recording.
    std::set<TaskId> chosen_processes_;
};

void NativeDirectory::copy(const SessionReader::RowFilter& keeps, const SessionReader::FileVisitor& visit,
                           bool with_command_lines) {
    Copy(*this, visit, with_command_lines).make(keeps);
}

}  // namespace op
