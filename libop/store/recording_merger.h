// Adds one recording's entries to a Session, trading the recording's ids for the session's.
#pragma once

#include "libop/store/sample_block.h"
#include "libop/store/session.h"

#include <unordered_map>

namespace op {

/// Images by what makes two of them the same. Shared by the mergers of one Session.
using ImageIndex = std::unordered_map<std::string, ImageId>;

/// Give it the journal, then the tables, then call add_images(), and only then translate samples.
class RecordingMerger {
public:
    RecordingMerger(Session& session, const Recording& recording);

    void add(const JournalPage& page);
    void add(const TablesPage& page);
    void add(const Window& window);

    /// Images wait until here because their identity, the content, comes later in the tables.
    void add_images(ImageIndex& index, const std::string& store_path);

    /// False if the block names an event that the recording does not have.
    [[nodiscard]] bool translate(SampleBlock& block);

    [[nodiscard]] std::uint32_t index() const { return index_; }
    /// Whether anything referred to an entry that is not there.
    [[nodiscard]] bool met_lost_entries() const { return met_lost_entries_; }

private:
    template <class Id>
    Id find(const std::unordered_map<Id, Id>& ids, Id stored);
    void rename(TaskId task, Nanoseconds time, const std::string& comm);

    Session* session_;
    std::uint32_t index_;
    std::unordered_map<TaskId, TaskId> tasks_;
    std::unordered_map<TaskId, Nanoseconds> named_at_;
    std::unordered_map<ContextId, ContextId> contexts_;
    std::unordered_map<ImageId, ImageId> images_;
    std::unordered_map<StackId, StackId> stacks_;
    std::map<ImageId, Image> waiting_images_;
    std::vector<StackFrame> waiting_frames_;
    bool met_lost_entries_ = false;
};

}  // namespace op
