#include "libop/reader/directory_index.h"

#include "libop/base/error.h"
#include "libop/format/entries.h"
#include "libop/format/layout.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

constexpr std::size_t max_salvaged_recordings = 1024;
constexpr std::uint32_t max_salvaged_events = 64;

/// It takes no settings from other recordings, which may have counted other events.
Recording unknown_recording() {
    return {.cpu_model = "unknown", .driver = "unknown", .separation = {.library = true, .kernel = true}};
}

void add_unknown_events(Recording& recording, std::uint32_t number, std::uint32_t last) {
    for (std::size_t i = recording.events.size(); i <= last && i < max_salvaged_events; ++i) {
        recording.events.push_back(
            {.name = i == 0 ? fmt::format("unknown-{}", number) : fmt::format("unknown-{}.{}", number, i + 1),
             .description = "its description was lost",
             .unit = "events",
             .kernel = true,
             .user = true});
    }
}

class IndexReader {
public:
    IndexReader(const SessionFiles& files, DamageAudit& audit) : files_(&files), audit_(&audit) {}

    DirectoryIndex read() {
        DamageAudit::Findings manifest{layout::manifest};
        if (const std::optional<FileLength>& file = files_->manifest()) {
            audit_->scan(*file, [this](const Block& block) { return add_to_manifest(block); }, manifest);
        }
        if (!manifest.damage.empty() || has_undescribed_segment() || index_.recordings.empty()) {
            salvage();
        }
        judge_manifest(manifest);
        set_states();
        for (const FileLength& file : files_->windows()) {
            audit_->read(file, [&](const Block& block) { return add_window(file.name, block); });
        }
        for (const FileLength& file : files_->journal()) {
            audit_->scan(
                file, [this](const Block& block) { return add_to_journal(block); },
                index_.journal_findings.emplace_back(audit_->begin(file)));
        }
        for (auto& [number, indexed] : index_.recordings) {
            indexed.recording.start_wall_time = indexed.windows.arrange(indexed.recording.start_wall_time);
        }
        return std::move(index_);
    }

private:
    /// Null if there are too many.
    IndexedRecording* find_or_salvage(std::uint32_t number) {
        if (!index_.recordings.contains(number)) {
            if (number == 0 || salvaged_ == max_salvaged_recordings) {
                return nullptr;
            }
            ++salvaged_;
            index_.recordings[number] = {.recording = unknown_recording(), .is_salvaged = true};
        }
        return &index_.recordings[number];
    }

    bool add_to_manifest(const Block& block) {
        if (block.kind == BlockKind::recording) {
            const auto recording = decode_entry<Recording>(block.payload);
            return recording &&
                   index_.recordings.try_emplace(block.recording, IndexedRecording{*recording}).second;
        }
        const auto warning =
            block.kind == BlockKind::warning ? decode_entry<Warning>(block.payload) : std::nullopt;
        const auto end =
            block.kind == BlockKind::recording_end ? decode_entry<RecordingEnd>(block.payload) : std::nullopt;
        IndexedRecording* indexed = warning || end ? find_or_salvage(block.recording) : nullptr;
        if (indexed != nullptr && warning) {
            indexed->warnings.push_back(*warning);
        } else if (indexed != nullptr && end) {
            indexed->state = RecordingState::finished;
            indexed->end_time = end->time;
            audit_->add_end(block.recording, *end);
        }
        return indexed != nullptr;
    }

    [[nodiscard]] bool has_undescribed_segment() const {
        const auto is_undescribed = [&](const FileLength& file) {
            const std::optional<std::uint32_t> number = segment_number(file.name);
            return number && !index_.recordings.contains(*number);
        };
        return salvaged_ != 0 || std::ranges::any_of(files_->journal(), is_undescribed) ||
               std::ranges::any_of(files_->tables(), is_undescribed) ||
               std::ranges::any_of(files_->windows(), is_undescribed);
    }

    /// Searches every file for recordings that are missing from the manifest. Damage is judged later.
    void salvage() {
        SampleBlock rows;
        const auto note = [&](const Block& block) {
            IndexedRecording* indexed = find_or_salvage(block.recording);
            if (indexed == nullptr || !indexed->is_salvaged || !decode_rows(block, rows)) {
                return true;
            }
            Recording& recording = indexed->recording;
            add_unknown_events(recording, block.recording, rows.event);
            recording.has_arcs |= block.kind == BlockKind::arcs;
            for (const SampleRow& row : rows.rows) {
                if (block.kind == BlockKind::samples && row.stack != StackId::none) {
                    recording.stack_depth = UINT16_MAX;
                }
                recording.separation.cpu |= row.cpu != no_cpu;
            }
            return true;
        };
        for (const auto* files :
             {&files_->journal(), &files_->tables(), &files_->windows(), &files_->samples()}) {
            for (const FileLength& file : *files) {
                std::ignore = files_->read(file, note);
            }
        }
    }

    void judge_manifest(const DamageAudit::Findings& findings) {
        const std::string path = files_->directory().path_of(layout::manifest);
        const std::optional<FileLength>& file = files_->manifest();
        if (index_.recordings.empty()) {
            if (!file || !std::ranges::all_of(findings.damage, &Damage::is_torn)) {
                throw Error(fmt::format("{} is {} at offset 0: it describes no recording", path,
                                        file ? "damaged" : "missing"),
                            "Restore the session from a copy, or record it again.");
            }
            // The recorder was killed before it finished its first block.
            index_.recordings[1] = {.recording = unknown_recording()};
        }
        audit_->judge_manifest(findings, salvaged_ != 0);
        if (salvaged_ == 0) {
            return;
        }
        const std::string loss = fmt::format(
            "the events, host and settings of {} recording{} are unknown, but the samples are shown",
            salvaged_, salvaged_ == 1 ? "" : "s");
        if (!file) {
            audit_->warn(layout::manifest,
                         {"missing-file", fmt::format("{} is missing, from offset 0: {}", path, loss)});
            return;
        }
        const std::uint64_t offset = findings.damage.empty() ? file->length : findings.damage.front().offset;
        audit_->warn(layout::manifest,
                     {"damaged", fmt::format("{} is cut or damaged at offset {}: {}", path, offset, loss)});
    }

    void set_states() {
        IndexedRecording& last = index_.recordings.rbegin()->second;
        if (last.state == RecordingState::cut_short && files_->is_being_written()) {
            last.state = RecordingState::running;
        }
        for (const auto& [number, indexed] : index_.recordings) {
            // A salvaged recording need not have been killed: its end may be lost as well as its start.
            if (indexed.state == RecordingState::running ||
                (indexed.state == RecordingState::cut_short && !indexed.is_salvaged)) {
                audit_->add_unfinished(number, indexed.state);
            }
        }
    }

    bool add_window(const std::string& name, const Block& block) {
        const auto indexed = index_.recordings.find(block.recording);
        std::optional<Window> window = decode_entry<Window>(block.payload);
        if (indexed == index_.recordings.end() || block.kind != BlockKind::window || !window) {
            return false;
        }
        if (!take_pruned_note(*window) || window->length != 0 || !window->counters.empty()) {
            indexed->second.windows.add(std::move(*window), files_->is_settled(name, block));
        }
        return true;
    }

    bool add_to_journal(const Block& block) {
        std::optional<JournalPage> page = decode_entry<JournalPage>(block.payload);
        if (!index_.recordings.contains(block.recording) || block.kind != BlockKind::journal || !page) {
            return false;
        }
        index_.recordings[block.recording].journal.push_back(
            std::make_shared<const JournalPage>(std::move(*page)));
        return true;
    }

    bool take_pruned_note(Window& window) {
        PrunedPart& pruned = index_.pruned;
        const auto take = [&](const NamedCount& counter) {
            if (!counter.name.starts_with(counter_group::pruned)) {
                return false;
            }
            const std::string_view what = std::string_view(counter.name).substr(counter_group::pruned.size());
            pruned.samples += what == "samples" ? counter.count : 0;
            pruned.windows += what == "windows" ? counter.count : 0;
            pruned.until = std::max(pruned.until, window.start_wall_time);
            return true;
        };
        return std::erase_if(window.counters, take) != 0;
    }

    const SessionFiles* files_;
    DamageAudit* audit_;
    DirectoryIndex index_;
    std::size_t salvaged_ = 0;
};

}  // namespace

DirectoryIndex read_directory_index(const SessionFiles& files, DamageAudit& audit) {
    return IndexReader(files, audit).read();
}

}  // namespace op
