#include "daemon/retain/session_plan.h"

#include "daemon/retain/row_merger.h"
#include "libop/images/disk_use.h"
#include "libop/session/accounts.h"
#include "libop/session/same_task.h"

#include <tsl/robin_map.h>

#include <ranges>

namespace op {
namespace {

const std::string pruned_windows = std::string(counter_group::pruned) + "windows";

/// Links a task to its entry in the first recording that saw it, where reports look for its ancestors.
struct Origin {
    TaskId again{};
    RecordingPlan* recording = nullptr;
    TaskId first{};
};

std::map<std::uint32_t, std::vector<Origin>> find_origins(
    std::map<std::uint32_t, RecordingPlan>& recordings) {
    std::map<std::uint32_t, std::vector<Origin>> origins;
    tsl::robin_map<std::uint32_t, std::vector<std::pair<RecordingPlan*, TaskPlan::LongLived>>> by_tid;
    for (auto& [number, recording] : recordings) {
        for (const TaskPlan::LongLived& task : recording.tasks.long_lived()) {
            const auto is_the_same = [&, &ours = recording](const auto& entry) {
                const auto& [theirs, known] = entry;
                return theirs != &ours && theirs->start && ours.start &&
                       shares_pids(*theirs->start, *ours.start) && known.pid == task.pid &&
                       is_same_birth(known.born, task.born);
            };
            auto& seen = by_tid[task.tid];
            if (const auto found = std::ranges::find_if(seen.rbegin(), seen.rend(), is_the_same);
                found != seen.rend()) {
                origins[number].push_back({task.id, found->first, found->second.id});
            } else {
                seen.emplace_back(&recording, task);
            }
        }
    }
    return origins;
}

/// Moves out the rows whose time span can be widened to the whole of the merged `window`.
SampleBlock take_widened(SampleBlock& block, const Window& window, TablePlan& tables) {
    SampleBlock wide{block.image, block.event, window.start, window.length, {}, block.kind};
    std::erase_if(block.rows, [&](const SampleRow& row) {
        const bool can_widen = tables.can_widen(block, row, window);
        if (can_widen) {
            wide.rows.push_back(row);
        }
        return can_widen;
    });
    return wide;
}

}  // namespace

SessionPlan::SessionPlan(OldGeneration& old, const CompactionRequest& request)
    : old_(&old), request_(&request) {
    for (const FileLength& file : old.files_of(layout::FileKind::recordings)) {
        old.read(file, [this](const Block& block) { return read_manifest_block(block); });
    }
    old.read_entries<Window>([this](const Block& block, Window& window) { add_window(block, window); });
    WindowRank next = 1;
    for (auto& [number, recording] : recordings_) {
        for (const FileLength& file : recording.end ? recording.end->files : std::vector<FileLength>{}) {
            old.expect(file, number);
        }
        next = recording.windows.assign_ranks(next);
        std::ranges::transform(recording.windows.windows(), std::back_inserter(ages_), &PlannedWindow::age);
    }
}

bool SessionPlan::read_manifest_block(const Block& block) {
    RecordingPlan& recording = recordings_[block.recording];
    if (block.kind == BlockKind::recording) {
        return (recording.start = decode_entry<Recording>(block.payload)).has_value();
    }
    if (block.kind == BlockKind::recording_end) {
        return (recording.end = decode_entry<RecordingEnd>(block.payload)).has_value();
    }
    const auto warning =
        block.kind == BlockKind::warning ? decode_entry<Warning>(block.payload) : std::nullopt;
    if (warning) {
        recording.warnings.push_back(*warning);
    }
    return warning.has_value();
}

void SessionPlan::add_window(const Block& block, Window& window) {
    RecordingPlan& recording = recordings_[block.recording];
    if (window.length == 0) {
        std::erase_if(window.counters, [&](const NamedCount& counter) {
            const bool is_pruned = counter.name == pruned_samples || counter.name == pruned_windows;
            if (is_pruned) {
                (counter.name == pruned_samples ? dropped_earlier_.samples : dropped_earlier_.windows) +=
                    counter.count;
                dropped_earlier_.until = window.start_wall_time;
            }
            return is_pruned;
        });
        if (!window.counters.empty() || window.stored_samples.value_or(0) != 0) {
            recording.notes.push_back(window);
        }
        return;
    }
    // The wall clock counts only up to the start of this recording, so that a jump in it cannot expire
    // everything at once.
    const auto since = [](Nanoseconds then, Nanoseconds now) { return now - std::min(now, then); };
    const std::optional<Recording>& live = recordings_[request_->recording].start;
    const Nanoseconds age =
        block.recording == request_->recording
            ? since(window.start + window.length, request_->elapsed)
            : since(window.start_wall_time + window.length, live ? live->start_wall_time : 0) +
                  request_->elapsed;
    merges_windows_ |= !recording.windows.add(window, age, request_->options);
}

WindowRank SessionPlan::first_within(Nanoseconds age) const {
    const auto found = std::ranges::find_if(ages_, [age](Nanoseconds its_age) { return its_age <= age; });
    return static_cast<WindowRank>(found - ages_.begin()) + 1;
}

const RememberedTasks& SessionPlan::remembered_in(std::uint32_t recording) const {
    static const RememberedTasks none;
    return recording == request_->recording ? request_->remembered : none;
}

void SessionPlan::read_descriptions() {
    old_->read_entries<JournalPage>([this](const Block& block, JournalPage& page) {
        recordings_[block.recording].tasks.add(page, block.stored_size);
    });
    for (auto& [number, recording] : recordings_) {
        recording.tasks.fold(recording.windows, remembered_in(number));
    }
    old_->read_entries<TablesPage>([this](const Block& block, TablesPage& page) {
        RecordingPlan& recording = recordings_[block.recording];
        recording.tables.add(page, block.stored_size, recording.tasks);
    });
    std::size_t all_frames = 0;
    for (const auto& [number, recording] : recordings_) {
        all_frames += recording.tables.stored_frames();
    }
    for (auto& [number, recording] : recordings_) {
        recording.tables.begin_frames(all_frames, request_->frame_limits);
    }
    TablePlan* open = nullptr;
    old_->read_entries<TablesPage>([&](const Block& block, TablesPage& page) {
        TablePlan& tables = recordings_[block.recording].tables;
        if (TablePlan* last = std::exchange(open, &tables); last != nullptr && last != open) {
            last->end_frames();
        }
        tables.add_frames(page);
    });
    if (open != nullptr) {
        open->end_frames();
    }
}

void SessionPlan::merge_rows(const FileLength& file, const RowVisitor& visit) {
    RowMerger merger;
    std::pair<std::uint32_t, WindowRank> open_window;
    const auto flush = [&] {
        if (const std::vector<SampleBlock> blocks = merger.take(); !blocks.empty()) {
            visit(open_window.first, open_window.second, blocks);
        }
    };
    SampleBlock rows;
    old_->read(file, [&](const Block& block) {
        if (!decode_rows(block, rows)) {
            return false;
        }
        RecordingPlan& recording = recordings_[block.recording];
        const std::pair window(block.recording, recording.windows.rank_at(rows.window_start));
        if (window != open_window || merger.is_full()) {
            flush();
            open_window = window;
        }
        recording.tables.use(rows, window.second);
        if (const Window* coarse = recording.windows.coarse_window_at(rows.window_start)) {
            merger.add(take_widened(rows, *coarse, recording.tables));
        }
        merger.add(rows);
        return true;
    });
    flush();
}

void SessionPlan::propagate_uses() {
    for (auto& [number, recording] : recordings_) {
        recording.tables.pass_uses_to_wakers();
    }
    old_->read_tables_backwards([this](std::uint32_t recording, const TablesPage& page) {
        recordings_[recording].tables.pass_uses_to_callers(page);
    });
    std::map<std::uint32_t, std::vector<Origin>> origins = find_origins(recordings_);
    for (auto& [number, recording] : std::views::reverse(recordings_)) {
        recording.tables.propagate_uses(recording.tasks, remembered_in(number));
        recording.tasks.pass_uses_to_ancestors();
        for (const Origin& origin : origins[number]) {
            origin.recording->tasks.use(origin.first, recording.tasks.last_use(origin.again));
        }
    }
}

CostByWindow SessionPlan::find_last_uses() {
    constexpr std::uint64_t window_size = 100;
    constexpr std::uint64_t files_per_recording = 3;
    read_descriptions();
    CostByWindow costs(window_count());
    for (const FileLength& file : old_->files_of(layout::FileKind::samples)) {
        WindowRank last_use = never_used;
        merge_rows(file, [&](std::uint32_t recording, WindowRank rank, std::span<const SampleBlock> blocks) {
            costs.add(rank,
                      request_->options.max_size != 0 ? encode_sample_blocks(blocks, recording).size() : 0);
            note_use(last_use, rank);
        });
        costs.add(last_use, disk_block);
    }
    propagate_uses();
    for (const auto& [number, recording] : recordings_) {
        recording.tasks.add_costs(costs);
        recording.tables.add_costs(costs);
        costs.add(recording.windows.last_rank(), files_per_recording * disk_block);
    }
    for (WindowRank rank = 1; rank <= window_count(); ++rank) {
        costs.add(rank, window_size);
    }
    return costs;
}

std::map<std::string, WindowRank> SessionPlan::kept_files() const {
    std::map<std::string, WindowRank> last_uses;
    for (const auto& [number, recording] : recordings_) {
        recording.tables.add_kept_files(last_uses);
    }
    return last_uses;
}

}  // namespace op
