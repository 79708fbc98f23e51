#include "libop/store/session_reader.h"

#include "libop/base/directory.h"
#include "libop/base/error.h"
#include "libop/store/block.h"
#include "libop/store/entries.h"
#include "libop/store/layout.h"
#include "libop/store/recording_merger.h"

#include <boost/filesystem/operations.hpp>
#include <fcntl.h>
#include <fmt/core.h>

namespace op {

class SessionReader::Folder {
public:
    Folder(Session& session, const std::string& path, MergeIndex& shared)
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
        const std::vector<FileLength> tables = segments(layout::tables_prefix);
        for (const FileLength& segment : segments(layout::journal_prefix)) {
            read_entries<JournalPage>({segment}, BlockKind::journal);
            for (auto& [number, merger] : mergers_) {
                merger.offer_lasting_tasks();
            }
        }
        read_entries<TablesPage>(tables, BlockKind::tables);
        read_entries<Window>(segments(layout::windows_prefix), BlockKind::window);
        const boost::filesystem::path store =
            boost::filesystem::weakly_canonical(path).parent_path().parent_path() / layout::images;
        for (auto& [number, merger] : mergers_) {
            merger.add_images(store.string());
        }
    }

    void read_samples(const SampleVisitor& visit) {
        SampleBlock samples;
        for (const FileLength& file : sample_files_) {
            read_file(file, [&](const Block& block) {
                RecordingMerger* merger = merger_of(block);
                if (merger == nullptr || block.kind != BlockKind::samples ||
                    !decode_samples(block.payload, samples) || !merger->translate(samples)) {
                    return false;
                }
                visit(samples, merger->index());
                return true;
            });
        }
        for (const auto& [number, merger] : mergers_) {
            if (merger.met_lost_entries()) {
                session_->warn({"lost-entries", fmt::format("{} has lost the descriptions of some tasks or "
                                                            "images; their samples count as [unknown]",
                                                            folder_.path())});
            }
        }
    }

private:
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

    void read_file(const FileLength& file, const std::function<bool(const Block&)>& visit) {
        const std::string path = folder_.path_of(file.name);
        if (running_ && !folder_.contains(file.name)) {
            throw Error(fmt::format("{} was reset while it was being read", folder_.path()),
                        "Run the report again.");
        }
        std::vector<Damage> damage =
            read_blocks(folder_.open_file(file.name, O_RDONLY).get(), file.length, path, visit);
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
        read_file({layout::manifest, length_of(layout::manifest)},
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
    std::vector<FileLength> sample_files_;
    std::map<std::uint32_t, RecordingMerger> mergers_;
};

SessionReader::SessionReader(const std::vector<std::string>& folders) {
    MergeIndex shared;
    for (const std::string& path : folders) {
        folders_.push_back(std::make_unique<Folder>(session_, path, shared));
    }
}

SessionReader::~SessionReader() = default;

void SessionReader::read_samples(const SampleVisitor& visit) {
    for (const auto& folder : folders_) {
        folder->read_samples(visit);
    }
}

}  // namespace op
