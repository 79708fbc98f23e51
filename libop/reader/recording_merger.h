// Adds one recording's entries to a Session, translating the recording's ids into the session's.
#pragma once

#include "libop/base/hash_map.h"
#include "libop/reader/session_reader.h"

#include <set>

namespace op {

/// Shared by the mergers of one Session, to recognise what two recordings both describe.
struct MergeIndex {
    tsl::robin_map<std::string, ImageId> images;
    /// Tasks that outlived their recording, or were there before it, by tid.
    std::multimap<std::uint32_t, TaskId> long_lived_tasks;
    bool joins_copies = false;  ///< This and the next two: see ReadOptions.
    bool with_stacks = true;
    bool with_hidden_frames = false;
    OtherPaths other_paths;
    RecordingChooser chooser;
    std::map<std::string, bool> hosts;  ///< Those that were asked about, and whether any recording was kept.

    bool keeps(const Recording& recording) {
        const bool is_kept = !chooser || chooser(recording);
        hosts[recording.host] |= is_kept;
        return is_kept;
    }
};

/// Give it the journal, then the tables, then call add_images(), and only then translate samples.
class RecordingMerger {
public:
    RecordingMerger(Session& session, MergeIndex& shared, const Recording& recording);

    void add(const JournalPage& page);
    void add(const TablesPage& page);
    void add(const Window& window);

    /// Images are added last because their content, which identifies them, comes later in the tables.
    void add_images(const std::string& store_path, const Provenance& provenance = {});

    /// Lets other recordings recognise the tasks that have been added so far.
    void share_long_lived_tasks();

    /// False if the block names an event that the recording does not have.
    [[nodiscard]] bool translate(SampleBlock& block);

    /// The session's id for a task of this recording.
    [[nodiscard]] TaskId task(TaskId stored) const {
        const auto found = tasks_.find(stored);
        return found != tasks_.end() ? found->second : TaskId::none;
    }

    [[nodiscard]] std::uint32_t index() const { return index_; }
    /// Whether anything referred to an entry that is not there.
    [[nodiscard]] bool has_lost_entries() const { return has_lost_entries_; }

private:
    template <class Id>
    Id find(const HashMap<Id, Id>& ids, Id stored);
    void rename(TaskId task, Nanoseconds time, const std::string& comm);

    [[nodiscard]] TaskId find_in_other_recordings(const TaskStart& start) const;

    void add_image(ImageId stored, Image image);
    /// Gives each program the path of its image. `paths` maps each stored path to those of its images.
    void rename_programs(const std::map<std::string, std::set<std::string>>& paths);
    void add_generated_code(const std::string& store_path, const Provenance& provenance);
    /// Translates an offset in generated code, and leaves others alone. `image` is a stored id.
    FileOffset place_generated_code(ImageId image, FileOffset offset, const SampleBlock& block);

    /// Likewise for a source file.
    FileOffset place_source(ImageId image, FileOffset offset);

    /// `frame` has the session's ids. Returns its caller, if it is to be left out.
    StackId add_frame(StackFrame frame);
    StackId find_stack(StackId stored);
    /// For a stack with generated code in it, whose functions depend on the block's time.
    StackId find_timed_stack(StackId stored, const SampleBlock& block);
    StackId place_stack(StackId stored, const SampleBlock& block);
    CauseId find_cause(CauseId stored, const SampleBlock& block);

    struct Stream {
        CodeStream info;
        CodeHistory history;
    };
    struct GeneratedRange {
        RuntimeAddress start;
        CodeHistory* history = nullptr;
    };

    Session* session_;
    MergeIndex* shared_;  ///< Gone by the time that samples are translated.
    bool with_stacks_;
    bool with_hidden_frames_;
    std::uint32_t index_;
    HashMap<TaskId, TaskId> tasks_;
    HashMap<TaskId, Nanoseconds> named_at_;
    HashMap<ContextId, ContextId> contexts_;
    std::vector<ContextId> added_contexts_;
    HashMap<ImageId, ImageId> images_;
    HashMap<StackId, StackId> stacks_;
    HashMap<StackId, StackFrame> timed_frames_;  ///< As stored.
    HashMap<StackId, StackId> timed_in_block_;
    std::map<std::tuple<StackId, ImageId, FileOffset, bool>, StackId> placed_frames_;
    HashMap<CauseId, WaitCause> causes_;  ///< As stored.
    std::map<std::pair<CauseId, StackId>, CauseId> placed_causes_;
    StackId lost_mark_{};
    std::vector<TaskId> unshared_tasks_;
    std::map<ImageId, Image> waiting_images_;
    std::vector<StackFrame> waiting_frames_;
    std::map<std::uint32_t, Stream> streams_;
    HashMap<ImageId, GeneratedRange> generated_ranges_;  ///< By stored id.
    HashMap<SourceFunctionId, SourceFunction> source_functions_;
    HashMap<FileOffset, FileOffset> source_offsets_;  ///< By the stored one.
    bool has_lost_entries_ = false;
};

}  // namespace op
