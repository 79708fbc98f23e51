// The tables of one recording as they will be after a compaction.
//
// The recorder describes things afresh after each compaction, and folding makes contexts alike. Of entries
// that say the same, the first stands in for the others. Ids are never changed otherwise.
#pragma once

#include "daemon/retain/task_plan.h"
#include "libop/format/sample_block.h"
#include "libop/session/generated_code.h"

#include <tsl/robin_map.h>

#include <map>

namespace op {

/// The distinct entries of one table.
template <class Id, class Entry>
class DistinctEntries {
public:
    /// `key` is equal for entries that say the same.
    template <class Known, class Key>
    void add(Known& known, Key key, Entry entry) {
        const auto [found, is_new] =
            known.try_emplace(std::move(key), static_cast<std::uint32_t>(entries_.size()));
        by_id_.try_emplace(entry.id, found->second);
        if (is_new) {
            entries_.push_back(std::move(entry));
        }
    }

    /// The entry that stands in for that id. Null for none, and for one that was lost to damage.
    [[nodiscard]] Entry* find(Id id) {
        const auto found = by_id_.find(id);
        return found == by_id_.end() ? nullptr : &entries_[found->second];
    }
    [[nodiscard]] Id stand_in(Id id) {
        const Entry* entry = find(id);
        return entry != nullptr ? entry->id : id;
    }
    /// Notes the use, and returns the stand-in.
    Id use(Id id, WindowRank rank) {
        Entry* entry = find(id);
        if (entry == nullptr) {
            return id;
        }
        note_use(entry->last_use, rank);
        return entry->id;
    }
    [[nodiscard]] bool goes(Id id, WindowRank horizon) {
        const Entry* entry = find(id);
        return entry == nullptr || entry->id != id || entry->last_use < horizon;
    }

    [[nodiscard]] const std::vector<Entry>& all() const { return entries_; }

private:
    tsl::robin_map<Id, std::uint32_t> by_id_;
    std::vector<Entry> entries_;
};

/// Give it the tables, settle the images, give it the tables again for their frames, note the uses, pass
/// them on, and then have it rewrite the tables.
class TablePlan {
public:
    void add(const TablesPage& page, std::uint64_t stored_size, const TaskPlan& tasks);
    void settle_images();
    void add_frames(const TablesPage& page);

    /// Notes the uses, and puts the stand-ins in.
    void use(SampleBlock& block, WindowRank rank);
    /// Whether generated code in the row has the same names over the window as over the block's own time.
    [[nodiscard]] bool can_widen(const SampleBlock& block, const SampleRow& row, const Window& window);

    void pass_uses_on(TaskPlan& tasks, const RememberedTasks& remembered);
    void add_costs(CostByWindow& costs) const;
    /// Notes the last use of each file in the image store.
    void add_kept_files(std::map<std::string, WindowRank>& last_uses) const;

    void rewrite(TablesPage& page, const TaskPlan& tasks, WindowRank horizon);

private:
    struct PlannedImage {
        ImageId id{};
        WindowRank last_use = never_used;
        std::uint32_t code_stream = 0;
        RuntimeAddress load_address;
        std::vector<std::string> kept_files;
    };
    struct PlannedContext {
        ContextId id{};
        WindowRank last_use = never_used;
        TaskId task{};
    };
    struct PlannedFrame {
        StackId id{};
        WindowRank last_use = never_used;
        StackId caller{};
        ImageId image{};
        FileOffset offset;
        bool reaches_generated_code = false;  ///< It, or one of its callers.
    };
    struct PlannedStream {
        std::uint32_t pid = 0;
        WindowRank last_use = never_used;
        std::uint64_t entries = 0;
        CodeHistory history;
    };

    using FourWords = std::array<std::uint64_t, 4>;
    struct Hash {
        std::size_t operator()(const FourWords& words) const;
    };

    std::uint64_t number_for(const std::string& text);
    [[nodiscard]] bool keeps_its_name(ImageId image, FileOffset offset, const SampleBlock& block,
                                      const Window& window);

    std::map<ImageId, TablesPage> unsettled_;  ///< Each image with its content.
    tsl::robin_map<std::string, std::uint64_t> numbers_;
    tsl::robin_map<FourWords, std::uint32_t, Hash> known_;  ///< Contexts, and afterwards frames.

    DistinctEntries<ImageId, PlannedImage> images_;
    DistinctEntries<ContextId, PlannedContext> contexts_;
    DistinctEntries<StackId, PlannedFrame> frames_;
    std::map<std::uint32_t, PlannedStream> streams_;
    std::uint64_t stored_size_ = 0;
    std::uint64_t stored_entries_ = 0;
};

}  // namespace op
