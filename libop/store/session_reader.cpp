#include "libop/store/session_reader.h"

#include "libop/base/directory.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/progress.h"
#include "libop/store/block.h"
#include "libop/store/entries.h"
#include "libop/store/image_search.h"
#include "libop/store/layout.h"
#include "libop/store/oprofile_file.h"
#include "libop/store/oprofile_session.h"
#include "libop/store/recording_merger.h"

#include <boost/filesystem/operations.hpp>
#include <fcntl.h>
#include <fmt/core.h>

#include <set>

namespace op {

class SessionReader::Folder {
public:
    Folder() = default;
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    virtual ~Folder() = default;

    virtual void read_samples(const SampleVisitor& visit) = 0;
    virtual void copy(const RowFilter& keeps, const FileVisitor& visit) = 0;
};

class SessionReader::OProfileFolder : public Folder {
public:
    OProfileFolder(Session& session, const std::string& path, MergeIndex& shared)
        : path_(path), stored_(read_oprofile_session(path)), merger_(session, shared, stored_.recording) {
        session.recordings.back().state = RecordingState::finished;
        merger_.add(stored_.journal);
        merger_.add(stored_.tables);
        merger_.add(stored_.window);
        merger_.add_images("");
        std::ranges::for_each(stored_.warnings, [&](const Warning& warning) { session.warn(warning); });
    }

    void read_samples(const SampleVisitor& visit) override {
        Progress progress("reading samples", stored_.files.size());
        for (auto& [name, block] : stored_.files) {
            progress.advance();
            if (!block.rows.empty() && merger_.translate(block)) {
                visit(block, merger_.index());
            }
        }
    }

    /// A file's rows differ only in their addresses, so it is copied whole or not at all.
    void copy(const RowFilter& keeps, const FileVisitor& visit) override {
        Progress progress("copying samples", stored_.files.size());
        for (OProfileSession::File& file : stored_.files) {
            progress.advance();
            const auto is_kept = [&](const SampleRow& row) {
                return keeps(file.block, row, merger_.index());
            };
            if (!file.block.rows.empty() &&
                (!merger_.translate(file.block) || std::ranges::count_if(file.block.rows, is_kept) == 0)) {
                continue;
            }
            // One that cannot be read has had its warning.
            if (const auto content = op::read_file(path_ + "/" + file.name, largest_oprofile_file)) {
                visit(file.name, *content);
            }
        }
    }

private:
    std::string path_;
    OProfileSession stored_;
    RecordingMerger merger_;
};

class SessionReader::OwnFolder : public Folder {
public:
    OwnFolder(Session& session, const std::string& path, MergeIndex& shared)
        : session_(&session), shared_(&shared), folder_(Directory::open(path)) {
        if (!folder_.contains(layout::manifest)) {
            throw Error(fmt::format("{} is not a session: it has no manifest", path),
                        "Record one with 'operf COMMAND' or 'opcontrol --start'.");
        }
        // Rows are written after all that they refer to. So measure the sample files first, and
        // whatever is read afterwards is enough for those rows, however the recorder carries on.
        running_ = is_being_written();
        for (const std::string& name : folder_.list()) {
            if (name.ends_with(layout::samples_suffix)) {
                sample_files_.push_back({name, length_of(name)});
            }
        }
        running_ |= is_being_written();
        read_manifest();
        tables_ = segments(layout::tables_prefix);
        journal_ = segments(layout::journal_prefix);
        windows_ = segments(layout::windows_prefix);
        for (const FileLength& segment : journal_) {
            read_entries<JournalPage>({segment}, BlockKind::journal);
            for (auto& [number, merger] : mergers_) {
                merger.offer_lasting_tasks();
            }
        }
        read_entries<TablesPage>(tables_, BlockKind::tables);
        read_entries<Window>(windows_, BlockKind::window);
        const boost::filesystem::path store =
            boost::filesystem::weakly_canonical(path).parent_path().parent_path() / layout::images;
        for (auto& [number, merger] : mergers_) {
            merger.add_images(store.string());
        }
    }

    void read_samples(const SampleVisitor& visit) override {
        SampleBlock samples;
        Progress progress("reading samples", sample_bytes());
        for (const FileLength& file : sample_files_) {
            read_file(
                file,
                [&](const Block& block) {
                    if (!decode_rows(block, samples) || !merger_of(block)->translate(samples)) {
                        return false;
                    }
                    visit(samples, merger_of(block)->index());
                    return true;
                },
                &progress);
        }
        for (const auto& [number, merger] : mergers_) {
            if (merger.met_lost_entries()) {
                session_->warn({"lost-entries", fmt::format("{} has lost the descriptions of some tasks or "
                                                            "images; their samples count as [unknown]",
                                                            folder_.path())});
            }
        }
    }

    /// Block by block, so that a copy of a session that is being written ends cleanly.
    void copy(const RowFilter& keeps, const FileVisitor& visit) override {
        RecordingEnd end;
        const auto finish = [&](const std::string& name, const std::string& blocks) {
            if (!blocks.empty()) {
                visit(name, file_header() + blocks);
                end.files.push_back({name, file_header_size + blocks.size()});
            }
        };
        std::map<std::uint32_t, std::uint64_t> left_out;
        std::set<TaskId> chosen;
        const auto keeps_and_notes = [&](const SampleBlock& block, const SampleRow& row,
                                         std::uint32_t recording) {
            const bool is_kept = keeps(block, row, recording);
            if (is_kept) {
                chosen.insert(process_of(session_->contexts[row.context].task));
            }
            return is_kept;
        };
        Progress progress("copying samples", sample_bytes());
        for (const FileLength& file : sample_files_) {
            finish(file.name, kept_rows(file, keeps_and_notes, left_out));
            progress.advance(file.length);
        }
        for (const FileLength& file : journal_) {
            finish(file.name,
                   left_out.empty() ? intact_blocks(file) : journal_with_command_lines_of(chosen, file));
        }
        for (const FileLength& file : tables_) {
            finish(file.name, intact_blocks(file));
        }
        std::string windows;
        for (const FileLength& file : windows_) {
            windows += intact_blocks(file);
        }
        for (const auto& [recording, samples] : left_out) {
            const Window note{.counters{{fmt::format("{}archive", counter_group::left_out), samples}}};
            windows += encode_block({BlockKind::window, recording, encode_entry(note)});
        }
        finish(fmt::format("{}.{:06}", layout::windows_prefix, mergers_.begin()->first), windows);
        visit(layout::manifest, file_header() + manifest_of_copy(end));
    }

private:
    [[nodiscard]] std::uint64_t sample_bytes() const {
        std::uint64_t bytes = 0;
        for (const FileLength& file : sample_files_) {
            bytes += file.length;
        }
        return bytes;
    }

    bool decode_rows(const Block& block, SampleBlock& rows) {
        rows.arcs = block.kind == BlockKind::arcs;
        return merger_of(block) != nullptr && (rows.arcs || block.kind == BlockKind::samples) &&
               decode_samples(block.payload, rows);
    }

    std::string kept_rows(const FileLength& file, const RowFilter& keeps,
                          std::map<std::uint32_t, std::uint64_t>& left_out) {
        std::string blocks;
        read_file(file, [&](const Block& block) {
            SampleBlock translated;
            if (!decode_rows(block, translated)) {
                return false;
            }
            SampleBlock kept = translated;
            if (!merger_of(block)->translate(translated)) {
                return false;
            }
            const std::vector<SampleRow> stored = std::exchange(kept.rows, {});
            for (std::size_t i = 0; i < stored.size(); ++i) {
                if (keeps(translated, translated.rows[i], merger_of(block)->index())) {
                    kept.rows.push_back(stored[i]);
                } else if (!kept.arcs) {
                    left_out[block.recording] += stored[i].samples;
                }
            }
            blocks +=
                kept.rows.empty() ? "" : encode_block({block.kind, block.recording, encode_samples(kept)});
            return true;
        });
        return blocks;
    }

    [[nodiscard]] TaskId process_of(TaskId task) const { return session_->tasks[task].process; }

    std::string journal_with_command_lines_of(const std::set<TaskId>& processes, const FileLength& file) {
        std::string blocks;
        read_file(file, [&](const Block& block) {
            const RecordingMerger* merger = merger_of(block);
            std::optional<JournalPage> page =
                block.kind == BlockKind::journal ? decode_entry<JournalPage>(block.payload) : std::nullopt;
            if (merger == nullptr || !page) {
                return true;  // Reading the session has warned of it.
            }
            const auto clear_unless_chosen = [&](TaskId stored, std::string& command_line) {
                const TaskId process = process_of(merger->task(stored));
                if (process == TaskId::none || !processes.contains(process)) {
                    command_line.clear();
                }
            };
            for (TaskStart& start : page->starts) {
                clear_unless_chosen(start.id, start.command_line);
            }
            for (TaskExec& exec : page->execs) {
                clear_unless_chosen(exec.task, exec.command_line);
            }
            blocks += encode_block({block.kind, block.recording, encode_entry(*page)});
            return true;
        });
        return blocks;
    }

    /// Without the ends of recordings, whose lengths a copy does not have.
    std::string intact_blocks(const FileLength& file) {
        std::string blocks;
        read_file(file, [&](const Block& block) {
            blocks += block.kind == BlockKind::recording_end ? "" : encode_block(block);
            return true;
        });
        return blocks;
    }

    std::string manifest_of_copy(const RecordingEnd& end) {
        std::string blocks = intact_blocks({layout::manifest, manifest_length_});
        for (const Warning& warning : session_->warnings) {
            // The copy is whole, and must still say what it lacks.
            if ((warning.code == "damaged" || warning.code == "missing-file") &&
                warning.message.starts_with(folder_.path_of(""))) {
                blocks += encode_block({BlockKind::warning, mergers_.begin()->first, encode_entry(warning)});
            }
        }
        for (const auto& [number, merger] : mergers_) {
            const StoredRecording& recording = session_->recordings[merger.index()];
            if (recording.state != RecordingState::cut_short) {
                blocks += encode_block({BlockKind::recording_end, number,
                                        encode_entry(RecordingEnd{recording.duration, end.files})});
            }
        }
        return blocks;
    }

    [[nodiscard]] bool is_being_written() const {
        struct flock lock{.l_type = F_RDLCK};
        return fcntl(folder_.open_file(layout::manifest, O_RDONLY).get(), F_OFD_GETLK, &lock) == 0 &&
               lock.l_type != F_UNLCK;
    }

    [[nodiscard]] std::uint64_t length_of(const std::string& name) const {
        struct stat status{};
        return fstatat(folder_.fd(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 ? stamp_of(status).size
                                                                                      : 0;
    }

    [[nodiscard]] std::vector<FileLength> segments(std::string_view prefix) const {
        std::vector<FileLength> files;
        for (const std::string& name : folder_.list()) {
            if (name.starts_with(prefix) && !name.ends_with(layout::samples_suffix)) {
                files.push_back({name, length_of(name)});
            }
        }
        return files;
    }

    RecordingMerger* merger_of(const Block& block) {
        const auto found = mergers_.find(block.recording);
        return found == mergers_.end() ? nullptr : &found->second;
    }

    void read_file(const FileLength& file, const std::function<bool(const Block&)>& visit,
                   Progress* progress = nullptr) {
        const std::string path = folder_.path_of(file.name);
        if (running_ && !folder_.contains(file.name)) {
            throw Error(fmt::format("{} was reset while it was being read", folder_.path()),
                        "Run the report again.");
        }
        std::vector<Damage> damage =
            read_blocks(folder_.open_file(file.name, O_RDONLY).get(), file.length, path, visit, progress);
        if (running_ && !damage.empty() && damage.back().reaches_end) {
            damage.pop_back();
        }
        if (!damage.empty()) {
            session_->warn(
                {"damaged",
                 fmt::format("{} is cut or damaged at offset {}{}; what was stored there is missing", path,
                             damage.front().offset, damage.size() > 1 ? " and further on" : "")});
        }
    }

    template <class Entry>
    void read_entries(const std::vector<FileLength>& files, BlockKind kind) {
        for (const FileLength& file : files) {
            read_file(file, [&](const Block& block) {
                RecordingMerger* merger = merger_of(block);
                const std::optional<Entry> entry = decode_entry<Entry>(block.payload);
                if (merger == nullptr || block.kind != kind || !entry) {
                    return false;
                }
                merger->add(*entry);
                return true;
            });
        }
    }

    bool read_manifest_block(const Block& block) {
        if (block.kind == BlockKind::recording) {
            const auto recording = decode_entry<Recording>(block.payload);
            return recording && mergers_.try_emplace(block.recording, *session_, *shared_, *recording).second;
        }
        if (block.kind == BlockKind::warning) {
            const auto warning = decode_entry<Warning>(block.payload);
            if (warning) {
                session_->warn(*warning);
            }
            return warning.has_value();
        }
        const auto end = decode_entry<RecordingEnd>(block.payload);
        if (block.kind != BlockKind::recording_end || !end || merger_of(block) == nullptr) {
            return false;
        }
        session_->recordings[merger_of(block)->index()].state = RecordingState::finished;
        std::ranges::for_each(end->files, [this](const FileLength& file) { check_length(file); });
        return true;
    }

    void check_length(const FileLength& file) {
        if (!folder_.contains(file.name)) {
            session_->warn({"missing-file",
                            fmt::format("{} is missing, with all that it held", folder_.path_of(file.name))});
        } else if (length_of(file.name) < file.length) {
            session_->warn(
                {"damaged", fmt::format("{} was cut at offset {}; it had {} bytes",
                                        folder_.path_of(file.name), length_of(file.name), file.length)});
        }
    }

    void read_manifest() {
        manifest_length_ = length_of(layout::manifest);
        read_file({layout::manifest, manifest_length_},
                  [this](const Block& block) { return read_manifest_block(block); });
        if (mergers_.empty()) {
            throw Error(fmt::format("{} is damaged at offset 0: it describes no recording",
                                    folder_.path_of(layout::manifest)),
                        "Restore the session from a copy, or record it again.");
        }
        for (const auto& [number, merger] : mergers_) {
            RecordingState& state = session_->recordings[merger.index()].state;
            if (state == RecordingState::cut_short && running_ && number == mergers_.rbegin()->first) {
                state = RecordingState::running;
            }
            if (state == RecordingState::cut_short) {
                session_->warn(
                    {"cut-short",
                     fmt::format("a recording in {} was cut short; its last two seconds may be missing",
                                 folder_.path())});
            }
        }
    }

    Session* session_;
    MergeIndex* shared_;  ///< Only while the constructor runs.
    Directory folder_;
    bool running_ = false;
    std::uint64_t manifest_length_ = 0;
    std::vector<FileLength> sample_files_;
    std::vector<FileLength> journal_;
    std::vector<FileLength> tables_;
    std::vector<FileLength> windows_;
    std::map<std::uint32_t, RecordingMerger> mergers_;
};

SessionReader::SessionReader(const std::vector<std::string>& folders,
                             const std::shared_ptr<const ImageSearch>& search, Copies copies) {
    const Progress progress("opening the session");
    MergeIndex shared{.joins_copies = copies == Copies::joined};
    for (const std::string& path : folders) {
        if (is_oprofile_session(path)) {
            folders_.push_back(std::make_unique<OProfileFolder>(session_, path, shared));
        } else {
            folders_.push_back(std::make_unique<OwnFolder>(session_, path, shared));
        }
    }
    other_paths_ = std::move(shared.other_paths);
    for (const Image& image : session_.images) {
        session_.images[image.id].search = search;
    }
    if (search && search->trust_binaries &&
        std::ranges::count(session_.recordings, oprofile_driver, &Recording::driver) == 0) {
        session_.warn({"unused-option",
                       "--trust-binaries applies only to OProfile's sessions; here, a binary "
                       "must have the content that was recorded"});
    }
}

SessionReader::~SessionReader() = default;

void SessionReader::read_samples(const SampleVisitor& visit, const SampleVisitor& visit_arcs) {
    for (const auto& folder : folders_) {
        folder->read_samples([&](const SampleBlock& block, std::uint32_t recording) {
            if (const SampleVisitor& visitor = block.arcs ? visit_arcs : visit) {
                visitor(block, recording);
            }
        });
    }
}

void SessionReader::copy_folder(std::size_t index, const RowFilter& keeps, const FileVisitor& visit) {
    folders_.at(index)->copy(keeps, visit);
}

}  // namespace op
