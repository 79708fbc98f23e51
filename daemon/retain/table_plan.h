// The tables of one recording as they will be after a compaction.
//
// Duplicates arise because the recorder describes everything again after each compaction, and because folding
// tasks makes contexts equal. The first of equal entries is the canonical one. No other id changes.
#pragma once

#include "daemon/retain/frame_plan.h"
#include "daemon/retain/task_plan.h"
#include "libop/base/hash_map.h"
#include "libop/format/sample_block.h"
#include "libop/session/generated_code.h"

#include <map>

namespace op {

/// The distinct entries of one table.
template <class Id, class Entry>
class DistinctEntries {
public:
    /// `key` is equal for duplicates.
    template <class Known, class Key>
    void add(Known& known, Key key, Entry entry) {
        const auto [found, is_new] =
            known.try_emplace(std::move(key), static_cast<std::uint32_t>(entries_.size()));
        by_id_.try_emplace(entry.id, found->second);
        if (is_new) {
            entries_.push_back(std::move(entry));
        }
    }

    /// The canonical entry for `id`. Null if the id is none, or its entry was lost to damage.
    [[nodiscard]] Entry* find(Id id) {
        const auto found = by_id_.find(id);
        return found == by_id_.end() ? nullptr : &entries_[found->second];
    }
    [[nodiscard]] Id canonical(Id id) {
        const Entry* entry = find(id);
        return entry != nullptr ? entry->id : id;
    }
    /// Notes the use, and returns the canonical id.
    Id use(Id id, WindowRank rank) {
        Entry* entry = find(id);
        if (entry == nullptr) {
            return id;
        }
        note_use(entry->last_use, rank);
        return entry->id;
    }
    [[nodiscard]] bool is_dropped(Id id, WindowRank first_kept) {
        const Entry* entry = find(id);
        return entry == nullptr || entry->id != id || entry->last_use < first_kept;
    }

    [[nodiscard]] const std::vector<Entry>& all() const { return entries_; }

private:
    tsl::robin_map<Id, std::uint32_t> by_id_;
    std::vector<Entry> entries_;
};

/// Call its functions in the order in which they are declared.
class TablePlan {
public:
    void add(const TablesPage& page, std::uint64_t stored_size, const TaskPlan& tasks);
    [[nodiscard]] std::size_t stored_frames() const { return stored_frames_; }
    /// `all_frames` are those of the whole session.
    void begin_frames(std::size_t all_frames, const FrameLimits& limits);
    void add_frames(const TablesPage& page);  ///< And the source functions and causes of waits.
    void end_frames();

    /// Notes the uses, and replaces ids with the canonical ones.
    void use(SampleBlock& block, WindowRank rank);
    /// Whether generated code in the row has the same names over the window as over the block's own time.
    [[nodiscard]] bool can_widen(const SampleBlock& block, const SampleRow& row, const Window& window);

    void pass_uses_to_wakers();
    /// Give it the pages from the last to the first.
    void pass_uses_to_callers(const TablesPage& page);
    void propagate_uses(TaskPlan& tasks, const RememberedTasks& remembered);
    void add_costs(CostByWindow& costs) const;
    /// Notes the last use of each file in the image store.
    void add_kept_files(std::map<std::string, WindowRank>& last_uses) const;

    void rewrite(TablesPage& page, const TaskPlan& tasks, WindowRank first_kept);

private:
    struct PlannedImage {
        ImageId id{};
        WindowRank last_use = never_used;
        std::uint32_t code_stream = 0;
        RuntimeAddress load_address;
        std::vector<std::string> kept_files;
        bool is_source = false;
    };
    struct PlannedFunction {
        SourceFunctionId id{};
        WindowRank last_use = never_used;
    };
    struct PlannedContext {
        ContextId id{};
        WindowRank last_use = never_used;
        TaskId task{};
    };
    struct TimedFrame {
        StackId caller{};
        ImageId image{};
        FileOffset offset;
    };
    struct PlannedCause : WaitCause {
        WindowRank last_use = never_used;
    };

    struct PlannedStream {
        std::uint32_t pid = 0;
        WindowRank last_use = never_used;
        std::uint64_t entries = 0;
        CodeHistory history;
    };

    using EntryKey = std::array<std::uint64_t, 4>;

    void merge_images();
    void make_canonical(StackFrame& frame);
    void make_canonical(WaitCause& cause);
    /// Notes the use of the source function at an offset, if there is one. Returns the canonical offset.
    FileOffset use(ImageId image, FileOffset offset, WindowRank rank);
    std::uint64_t intern(const std::string& text);
    [[nodiscard]] bool has_same_name(ImageId image, FileOffset offset, const SampleBlock& block,
                                     const Window& window);

    std::map<ImageId, TablesPage> unmerged_images_;  ///< Each image with its content.
    tsl::robin_map<std::string, std::uint64_t> interned_;
    HashMap<EntryKey, std::uint32_t> known_contexts_;

    DistinctEntries<ImageId, PlannedImage> images_;
    DistinctEntries<ContextId, PlannedContext> contexts_;
    HashMap<EntryKey, std::uint32_t> known_functions_;
    DistinctEntries<SourceFunctionId, PlannedFunction> functions_;
    FramePlan frames_;
    HashMap<StackId, TimedFrame> timed_frames_;  ///< Those in generated code, and their callees.
    std::map<WaitCause, std::uint32_t> known_causes_;
    DistinctEntries<CauseId, PlannedCause> causes_;
    std::map<std::uint32_t, PlannedStream> streams_;
    std::uint64_t stored_size_ = 0;
    std::uint64_t stored_entries_ = 0;
    std::size_t stored_frames_ = 0;
};

}  // namespace op
