#include "libop/reader/native_directory.h"

#include "libop/base/file_owner.h"
#include "libop/base/progress.h"
#include "libop/base/real_path.h"
#include "libop/format/entries.h"
#include "libop/format/layout.h"
#include "libop/writer/session_folder.h"

#include <boost/filesystem/operations.hpp>
#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

void add_pruned(PrunedPart& sum, const PrunedPart& more) {
    sum = {sum.samples + more.samples, sum.windows + more.windows, std::max(sum.until, more.until)};
}

}  // namespace

OpenDirectory open_native_directory(const std::string& path) {
    return [opened = std::make_shared<IndexedDirectory>(path)](Session& session) {
        return std::make_unique<NativeDirectory>(session, *opened);
    };
}

NativeDirectory::NativeDirectory(Session& session, const IndexedDirectory& opened)
    : session_(&session), files_(opened.files), audit_(opened.audit, files_, session), index_(opened.index) {}

std::optional<WallSpan> NativeDirectory::unlisted_time(std::uint32_t number) const {
    const auto found = index_.recordings.find(number);
    const IndexedRecording& indexed = found->second;
    const bool lost_windows = audit_.found_damage_in(layout::FileKind::windows);
    if ((indexed.state == RecordingState::finished && !lost_windows) ||
        indexed.recording.start_wall_time == 0) {
        return std::nullopt;
    }
    const Nanoseconds listed_end = indexed.windows.wall_time_of(indexed.windows.duration());
    WallSpan time{lost_windows ? std::min(indexed.recording.start_wall_time, listed_end) : listed_end,
                  end_of_time};
    if (indexed.state == RecordingState::finished) {
        time.to = std::max(listed_end, indexed.windows.wall_time_of(indexed.end_time));
    } else if (const auto next = std::next(found);
               next != index_.recordings.end() && next->second.recording.start_wall_time > listed_end) {
        time.to = next->second.recording.start_wall_time;
    }
    return time;
}

void NativeDirectory::describe_times(std::vector<WallSpan>& covered, PrunedPart& pruned) const {
    for (const auto& [number, indexed] : index_.recordings) {
        std::ranges::copy(indexed.windows.covered(), std::back_inserter(covered));
        if (const std::optional<WallSpan> time = unlisted_time(number);
            time && indexed.state == RecordingState::finished) {
            covered.push_back(*time);
        }
    }
    // An import is a session's first recording, so if it is also the last there are no others.
    require_times(index_.recordings.rbegin()->second.recording.driver, files_.directory().path());
    add_pruned(pruned, index_.pruned);
}

bool NativeDirectory::load(MergeIndex& shared, const std::vector<WallSpan>& spans) {
    choose_parts(shared, spans);
    if (std::ranges::none_of(index_.recordings,
                             [&](const auto& entry) { return shared.keeps(entry.second.recording); })) {
        return false;
    }
    add_pruned_note(spans);
    if (parts_.empty()) {
        return false;
    }
    for (const auto& [number, indexed] : index_.recordings) {
        for (const Warning& warning : indexed.warnings) {
            if (is_damage_warning(warning)) {  // A copy repeats the damage of its original.
                audit_.warn("", warning);
            } else if (chosen_part(number) != nullptr) {
                session_->warn(warning);
            }
        }
    }
    for (const Part& part : chosen_parts()) {
        StoredRecording& recording = session_->recordings[part.merger.index()];
        recording.state = part.indexed->state;
        part.indexed->windows.for_each_chosen([&](const Window& window) { recording.add(window); });
        recording.duration = std::max(recording.duration, part.indexed->windows.duration());
    }
    warn_of_kills();
    merge_journal();
    drop_earlier_parts();
    read_tables(shared.with_stacks);
    files_.check_not_removed();
    return true;
}

void NativeDirectory::choose_parts(MergeIndex& shared, const std::vector<WallSpan>& spans) {
    std::map<std::string, std::uint32_t> last_of_boot;
    for (auto& [number, indexed] : index_.recordings) {
        if (!shared.keeps(indexed.recording)) {
            continue;
        }
        if (!spans.empty()) {
            indexed.windows.choose(spans);
            const std::optional<WallSpan> unlisted = unlisted_time(number);
            if (!indexed.windows.has_chosen() && !(unlisted && overlaps(spans, *unlisted))) {
                continue;
            }
        }
        parts_.emplace(number, Part{number, &indexed, RecordingMerger(*session_, shared, indexed.recording)});
        last_of_boot[indexed.recording.boot_id] = number;
    }
    // Earlier recordings of the same boot go last in the session, where drop_earlier_parts() removes them.
    for (auto& [number, indexed] : index_.recordings) {
        if (!parts_.contains(number) && number < last_of_boot[indexed.recording.boot_id] &&
            shared.keeps(indexed.recording)) {
            Recording bare = indexed.recording;
            bare.events.clear();
            parts_.emplace(number, Part{number, &indexed, RecordingMerger(*session_, shared, bare), false});
        }
    }
}

void NativeDirectory::drop_earlier_parts() {
    std::vector<StoredRecording>& recordings = session_->recordings;
    std::size_t kept = 0;
    std::map<std::string, std::uint32_t> successors;
    for (const Part& part : chosen_parts()) {
        successors.try_emplace(part.indexed->recording.boot_id, part.merger.index());
        kept = part.merger.index() + std::size_t{1};
    }
    for (const Task& task : session_->tasks) {
        if (task.recording >= kept) {
            session_->tasks[task.id].recording = successors[recordings[task.recording].boot_id];
        }
    }
    recordings.resize(kept);
}

NativeDirectory::Part* NativeDirectory::chosen_part(std::uint32_t number) {
    const auto found = parts_.find(number);
    return found != parts_.end() && found->second.is_chosen ? &found->second : nullptr;
}

/// The recording that held the note may be outside the span, so the first one inside gets it.
void NativeDirectory::add_pruned_note(const std::vector<WallSpan>& spans) {
    const PrunedPart& pruned = index_.pruned;
    if ((pruned.samples == 0 && pruned.windows == 0) ||
        (!spans.empty() && !overlaps(spans, {0, pruned.until}))) {
        index_.pruned = {};
        return;
    }
    add_pruned(session_->pruned, pruned);
    if (!parts_.empty()) {
        chosen_parts().front().merger.add(pruned_note(pruned));
    }
}

void NativeDirectory::warn_of_kills() {
    const auto killed = std::ranges::count_if(chosen_parts(), [](const Part& part) {
        return part.indexed->state == RecordingState::cut_short && !part.indexed->is_salvaged &&
               std::ranges::count(part.indexed->warnings, "cut-short", &Warning::code) == 0;
    });
    if (killed == 0) {
        return;
    }
    const bool one = killed == 1;
    session_->warn(
        {"cut-short",
         fmt::format("{} cut short, and the last two seconds{} may be missing: {} stops at offset {} with no "
                     "end for {}",
                     one ? "a recording was" : fmt::format("{} recordings were", killed),
                     one ? "" : " of each", files_.directory().path_of(layout::manifest),
                     files_.manifest().value_or(FileLength{}).length, one ? "it" : "them")});
}

void NativeDirectory::merge_journal() {
    for (auto& [number, part] : parts_) {
        for (auto& page : part.indexed->journal) {
            if (session_->span && part.is_chosen) {
                part.merger.add(cut_to_span(part, *page));
            } else {
                part.merger.add(*page);
            }
            page.reset();  // Frees it, unless the snapshot will be read again.
        }
        part.merger.share_long_lived_tasks();
    }
    for (const DamageAudit::Findings& findings : index_.journal_findings) {
        audit_.judge(findings);
    }
}

/// Notes when each task lived, and drops later names, so that a task has the one that it had in the span.
JournalPage NativeDirectory::cut_to_span(Part& part, JournalPage page) {
    const auto is_later = [end = part.indexed->windows.end_of_choice()](const auto& change) {
        return change.time >= end;
    };
    std::erase_if(page.renames, is_later);
    std::erase_if(page.execs, is_later);
    for (const TaskStart& start : page.starts) {
        part.lives[start.id] = {start.kind == TaskKind::existing ? 0 : start.time, end_of_time};
    }
    for (const TaskExit& exit : page.exits) {
        part.lives[exit.task].to = exit.time;
    }
    return page;
}

void NativeDirectory::read_tables(bool with_stacks) {
    const auto add_page = [&](const Block& block) {
        Part* part = chosen_part(block.recording);
        if (part == nullptr) {
            return index_.recordings.contains(block.recording);
        }
        const std::optional<TablesPage> page = with_stacks ? decode_entry<TablesPage>(block.payload)
                                                           : decode_tables_without_frames(block.payload);
        if (block.kind != BlockKind::tables || !page) {
            return false;
        }
        part->merger.add(*page);
        return true;
    };
    for (const FileLength& file : files_.tables()) {
        audit_.read(file, add_page);
    }
    const boost::filesystem::path store =
        boost::filesystem::path(real_path(files_.directory().path())).parent_path().parent_path() /
        layout::images;
    const std::string directory_id = directory_id_of(files_.directory());
    const uid_t owner = owner_of_file(files_.directory().fd());
    for (Part& part : chosen_parts()) {
        const Recording& recording = part.indexed->recording;
        const bool is_original = !directory_id.empty() && recording.directory_id == directory_id;
        part.merger.add_images(store.string(), {owner, is_original, recording.scope == Scope::command});
    }
}

bool NativeDirectory::read_block(const Block& block, const RowVisitor& visit) {
    Part* part = chosen_part(block.recording);
    if (part == nullptr) {
        return index_.recordings.contains(block.recording);
    }
    if (!decode_rows(block, rows_) || rows_.event >= part->indexed->recording.events.size()) {
        return false;
    }
    return !part->indexed->windows.admit(rows_) || visit(*part, block, rows_);
}

bool NativeDirectory::read_blocks_of_span(Progress& progress, const RowVisitor& visit,
                                          std::vector<FileRange>& done) {
    constexpr std::size_t max_searches = 16;  // Past this, searching every file costs more than it saves.
    std::vector<BlockTimes> wanted;
    for (const Part& part : chosen_parts()) {
        for (const auto& [from, to] : part.indexed->windows.needed_times()) {
            if (wanted.empty() || wanted.back().to != BlockTime{part.number, from}) {
                wanted.push_back({{part.number, from}});
            }
            wanted.back().to =
                to == end_of_time ? BlockTime{part.number + std::uint64_t{1}, 0} : BlockTime{part.number, to};
        }
    }
    if (!audit_.damage().empty() || wanted.size() > max_searches) {
        return false;
    }

    bool is_complete = true;
    read_ranges(
        files_, find_ranges(files_, wanted), progress,
        [&](const FileLength&, const Block& block) { return read_block(block, visit); },
        [&](const FileRange& range, std::uint64_t reached) {
            done.push_back({range.file, range.begin, reached});
            is_complete &= reached == range.end;
        });
    for (const Part& part : chosen_parts()) {
        is_complete &= part.indexed->windows.found_all_needed();
    }
    return is_complete;
}

void NativeDirectory::read_all_blocks(Progress& progress,
                                      const std::function<bool(const FileLength&, const Block&)>& visit,
                                      const std::function<void(const FileLength&)>& after_file) {
    DamageAudit::Findings findings;
    const auto findings_of = [&](const FileLength& file) -> DamageAudit::Findings& {
        return findings.name == file.name ? findings : findings = audit_.begin(file);
    };
    const auto visit_and_note = [&](const FileLength& file, const Block& block) {
        const bool is_valid = visit(file, block);
        if (is_valid) {
            findings_of(file).add(block);
        }
        return is_valid;
    };
    const auto finish_file = [&](const FileRange& range, std::uint64_t) {
        const FileLength& file = *range.file;
        audit_.scan(file, [&](const Block& block) { return visit(file, block); }, findings_of(file));
        audit_.judge(findings);
        if (after_file) {
            after_file(file);
        }
    };
    read_ranges(files_, whole_files(files_), progress, visit_and_note, finish_file);
}

void NativeDirectory::read_samples(const SessionReader::SampleVisitor& visit) {
    const RowVisitor translate = [&](Part& part, const Block&, SampleBlock& rows) {
        if (!part.merger.translate(rows)) {
            return false;
        }
        visit(rows, part.merger.index());
        return true;
    };
    Progress progress = Progress::nested("reading samples", files_.sample_bytes());
    std::vector<FileRange> done;
    if (session_->span && read_blocks_of_span(progress, translate, done)) {
        for (auto& [number, part] : parts_) {
            part.indexed->windows.skip_unneeded();
        }
    } else {
        read_all_blocks(progress, [&](const FileLength& file, const Block& block) {
            return is_within(done, file, block.offset) || read_block(block, translate);
        });
    }
    finish_rows();
}

void NativeDirectory::finish_rows() {
    files_.check_not_removed();
    std::uint64_t missing_samples = 0;
    for (Part& part : chosen_parts()) {
        check_counts(part);
        missing_samples += part.missing_samples;
        if (part.merger.has_lost_entries()) {
            audit_.blame(part.number, DamageAudit::Missing::entries);
            session_->warn({"lost-entries", fmt::format("{} has lost the descriptions of some tasks or "
                                                        "images; their samples count as [unknown]",
                                                        files_.directory().path())});
        }
        if (session_->span) {
            part.indexed->windows.add_to(*session_->span);
            mark_living_tasks(part);
        }
    }
    if (missing_samples != 0) {
        audit_.warn("", {"missing-samples", fmt::format("{} samples that were stored in {} are missing from "
                                                        "its sample files",
                                                        missing_samples, files_.directory().path())});
    }
}

void NativeDirectory::check_counts(Part& part) {
    const RecordedWindows& windows = part.indexed->windows;
    const bool lists_all =
        part.indexed->state == RecordingState::finished && !audit_.found_damage_in(layout::FileKind::windows);
    const std::string& path = files_.directory().path();
    part.missing_samples = windows.missing_samples(lists_all);
    if (part.missing_samples != 0) {
        audit_.blame(part.number, DamageAudit::Missing::rows);
        part.merger.add(missing_note(part.missing_samples));
    }
    if (const std::uint64_t surplus = windows.surplus_samples(); surplus != 0 && lists_all) {
        audit_.warn("", {"damaged", fmt::format("{} has {} samples more than were stored: a block or a "
                                                "sample file is there twice",
                                                path, surplus)});
    }
    if (const std::uint64_t samples = windows.unaccounted_samples(); samples != 0 && !lists_all) {
        audit_.warn("", {"missing-windows", fmt::format("the windows files in {} lack the accounts of {} "
                                                        "samples, so losses and CPU time are too low",
                                                        path, samples)});
    }
}

void NativeDirectory::mark_living_tasks(const Part& part) {
    const std::vector<WallSpan> times = part.indexed->windows.chosen_times();
    for (const auto& [stored, life] : part.lives) {
        const auto first = std::ranges::upper_bound(times, life.from, {}, &WallSpan::to);
        if (first != times.end() && first->from <= life.to) {
            session_->tasks[part.merger.task(stored)].lived_in_span = true;
        }
    }
}

}  // namespace op
