// Records in, counts out: order, track, unwind, aggregate. It knows nothing of rings or of the disk.
#pragma once

#include "daemon/host/image_catalog.h"
#include "daemon/kernel/kernel_space.h"
#include "daemon/pipeline/command_line_reader.h"
#include "daemon/pipeline/family_filter.h"
#include "daemon/pipeline/record_order.h"
#include "daemon/pipeline/sample_counts.h"
#include "daemon/pipeline/session_tables.h"
#include "daemon/pipeline/stack_recorder.h"
#include "daemon/tasks/task_tracker.h"

#include <set>

namespace op {

struct PipelineOptions {
    TrackerOptions tracker;
    bool by_cpu = false;
    bool command_lines = false;
    /// A task with no pid is the idle task, and not a stranger from another namespace.
    bool sees_every_pid = true;
    std::uint32_t stack_depth = 0;
    /// If there are any, a sample is stored only if its image or its application has one of these paths.
    std::set<std::string> images;
    std::size_t timing_event = 0;  ///< The event whose weights are held against CPU time.
};

/// What the pipeline asks of the machine that the records come from.
struct Surroundings {
    std::function<std::optional<ProcessSnapshot>(std::uint32_t pid)> read_process;
    std::function<std::vector<TaskRef>()> list_tasks;
    std::optional<CgroupTree> cgroup_tree;
    KernelSpace kernel;
};

struct SampleFileBlocks {
    std::string file_name;
    std::vector<SampleBlock> blocks;
};

/// All that has come out of the pipeline in one window.
struct Harvest {
    std::vector<Warning> warnings;
    JournalPage journal;
    TablesPage tables;
    std::vector<SampleFileBlocks> samples;
    Counters counters;
};

class Pipeline {
public:
    Pipeline(PipelineOptions options, Surroundings surroundings);
    Pipeline(const Pipeline&) = delete;
    Pipeline& operator=(const Pipeline&) = delete;

    void adopt(const std::vector<std::uint32_t>& pids);
    void begin_recording(Nanoseconds origin);

    /// Takes the records out of `batch`, and takes hold of the files that they name.
    void accept(RecordBatch& batch);

    /// Counts all that was stamped up to `until`.
    void advance(Nanoseconds until);

    [[nodiscard]] std::vector<KeepRequest> take_images_to_keep() { return tables_.take_images_to_keep(); }
    /// Whether any have been counted since the last harvest.
    [[nodiscard]] bool has_samples() const { return !counts_.empty(); }
    [[nodiscard]] Harvest harvest();

    /// Right after a harvest. Of all that has been harvested, later harvests will refer only to the
    /// tasks that this returns: images, contexts and stacks are described afresh.
    RememberedTasks forget_descriptions();

    [[nodiscard]] TaskTracker& tracker() { return tracker_; }

private:
    class ProcessCode;

    std::optional<ProcessSnapshot> read_process(std::uint32_t pid);
    void take_census(RecordBatch& batch);
    /// False for idling, and for other families, where the kernel could not tell.
    [[nodiscard]] bool is_profiled(const Sample& sample);
    [[nodiscard]] bool passes_filter(const Sample& sample, LiveTask* task, Upcoming upcoming);
    void count(const Sample& sample, Upcoming upcoming);
    /// Fills in the key's image and offset. Returns why not, if it cannot.
    std::optional<Counter> locate(const Sample& sample, LiveTask* task, Upcoming upcoming, SampleKey& key);
    /// Null if unknown. For generated code it sets the key's slice.
    const Mapping* find_mapping(const Sample& sample, LiveProcess& process, Upcoming upcoming,
                                SampleKey& key);
    void add_stack(const Sample& sample, LiveTask* task, Upcoming upcoming, SampleKey& key);

    PipelineOptions options_;
    Surroundings surroundings_;
    ImageCatalog images_;
    CgroupNames cgroups_;
    CommandLineReader command_lines_;
    RecordOrder order_;
    TaskTracker tracker_;
    std::optional<FamilyFilter> family_;  ///< Where per-CPU events are to profile one.
    CodeStreams generated_;
    SessionTables tables_;
    StackRecorder stacks_;
    SampleCounts counts_;
    Counters counters_;
    Nanoseconds advanced_to_ = 0;
    bool needs_census_ = false;
    Nanoseconds next_census_ = 0;
};

}  // namespace op
