// Records in, counts out. It knows nothing of rings or of the disk, and asks all else of a Host.
//
//     filter -> resolve -> order -> track -> unwind -> count
#pragma once

#include "daemon/pipeline/change_resolver.h"
#include "daemon/pipeline/family_filter.h"
#include "daemon/pipeline/frame_pointer_chains.h"
#include "daemon/pipeline/record_order.h"
#include "daemon/pipeline/sample_counts.h"
#include "daemon/pipeline/stack_builder.h"
#include "daemon/pipeline/wait_ledger.h"
#include "daemon/pipeline/walks_ahead.h"
#include "daemon/tasks/task_tracker.h"

#include <set>

namespace op {

struct PipelineOptions {
    TrackerOptions tracker;
    bool by_cpu = false;
    /// A task with no pid is the idle task, and not one from another pid namespace.
    bool sees_every_pid = true;
    std::uint32_t stack_depth = 0;
    /// If there are any, a sample is stored only if its image or its application has one of these paths.
    std::set<std::string> images;
    std::size_t timing_event = 0;  ///< The event whose weights are compared with CPU time.
    WaitEvents waits;
    std::vector<KernelPythons*> pythons;
    unsigned unwinding_threads = 1;
};

struct SampleFileBlocks {
    std::string file_name;
    std::vector<SampleBlock> blocks;
};

/// All that has come out of the pipeline in one window.
struct WindowOutput {
    std::vector<Warning> warnings;
    JournalPage journal;
    TablesPage tables;
    std::vector<SampleFileBlocks> samples;
    Counters counters;
};

class Pipeline {
public:
    Pipeline(PipelineOptions options, Host& host);
    Pipeline(const Pipeline&) = delete;
    Pipeline& operator=(const Pipeline&) = delete;

    void begin_recording(Nanoseconds origin);

    /// Takes the records out of `batch`, and opens the files that they name.
    void accept(RecordBatch& batch);

    /// Counts all that was stamped up to `until`.
    void advance(Nanoseconds until);

    [[nodiscard]] std::vector<KeepRequest> take_images_to_keep() { return tables_.take_images_to_keep(); }
    /// Whether any have been counted in this window.
    [[nodiscard]] bool has_samples() const { return !counts_.empty(); }
    [[nodiscard]] WindowOutput end_window();

    /// Whether the next sweep must copy the stacks of open waits again. Asking resets it.
    [[nodiscard]] bool take_need_for_wait_stacks() { return waits_.take_need_for_stacks(); }

    /// Call it between two windows. Later ones describe their images, contexts and stacks afresh, and refer
    /// to no earlier task but those that this returns.
    RememberedTasks forget_descriptions();

    [[nodiscard]] TaskTracker& tracker() { return tracker_; }

private:
    /// A sample on its way to being counted.
    struct Work {
        const Sample& sample;
        Upcoming upcoming;
        LiveTask* task = nullptr;
        SampleKey key;
    };

    void count(const Sample& sample, Upcoming upcoming);
    /// False for idling, and for other families, where the kernel could not tell.
    [[nodiscard]] bool is_profiled(const Sample& sample);
    [[nodiscard]] bool passes_filter(const Work& work);
    /// Fills in the key's image and offset. Returns why not, if it cannot.
    std::optional<Counter> locate(Work& work);
    /// Brings the task's address space up to date at that address. Null if nothing is known to lie there.
    const Mapping* update_mapping(Work& work, RuntimeAddress address);
    /// Fills in the key, if a runtime made the sampled code and can name it.
    [[nodiscard]] bool locate_in_runtime(Work& work);
    /// Calls update_mapping() for each frame. True if the walk must be done again.
    [[nodiscard]] bool update_mappings(Work& work, const WalkEnd& end);
    [[nodiscard]] WalkEnd add_user_frames(Work& work);
    /// The same, for a sample that has only StackCopy::user_chain.
    [[nodiscard]] WalkEnd add_chained_frames(Work& work);

    /// Fills `stacks_`, and `user_frames_` if it gets that far.
    [[nodiscard]] WalkEnd walk(Work& work);

    // In pipeline_waits.cpp.
    void count_sched(const Sample& sample, std::monostate /*none*/, Upcoming upcoming) {
        count(sample, upcoming);
    }
    void count_sched(const Sample& sample, const Wait& wait, Upcoming upcoming);
    void count_sched(const Sample& sample, const Wakeup& wakeup, Upcoming upcoming);
    void count_sched(const Sample& sample, const TimesSoFar& times, Upcoming upcoming);
    [[nodiscard]] WaitSite unwind_wait(const Work& work, KernelRole innermost);

    /// After walk(): where in `stacks_` the function is that a wait belongs to.
    [[nodiscard]] std::size_t asking_position(const Work& work) const;

    PipelineOptions options_;
    Host* host_;
    Counters counters_;
    std::optional<FamilyFilter> family_;  ///< Set when per-CPU events sample one process tree.
    Runtimes runtimes_;
    ChangeResolver resolver_;
    RecordOrder order_;
    TaskTracker tracker_;
    CodeStreams generated_;
    Unwinder unwinder_;
    WalksAhead ahead_{options_.unwinding_threads, options_.stack_depth, tracker_, unwinder_};
    FramePointerChains chains_;
    std::vector<UserFrame> user_frames_;
    SessionTables tables_;
    StackBuilder stacks_;
    SampleCounts counts_;
    WaitLedger waits_{options_.waits, counts_, counters_};
    Nanoseconds advanced_to_ = 0;
};

}  // namespace op
