#include "daemon/pipeline/pipeline.h"

#include "daemon/images/file_finder.h"
#include "daemon/records/prefetch.h"
#include "daemon/tasks/mapping_checks.h"

namespace op {
namespace {

/// Whether the task's memory is gone, or the record that says so is about to come.
bool is_leaving_program(const Sample& sample, const LiveTask& task, Upcoming upcoming) {
    constexpr Nanoseconds slowest_teardown = 50 * millisecond;
    for (const Change& change : upcoming) {
        if (task.exited || change.time > sample.time + slowest_teardown) {
            break;
        }
        const auto* exec = std::get_if<ExecBegan>(&change.what);
        const auto* exit = std::get_if<TaskExited>(&change.what);
        if ((exec != nullptr && exec->pid == sample.task.pid) ||
            (exit != nullptr && exit->task.tid == sample.task.tid)) {
            return true;
        }
    }
    return task.exited;
}

}  // namespace

/// Finds a caller's code by the same rules as the sampled code.
class Pipeline::ProcessCode : public CodeMap {
public:
    ProcessCode(Pipeline& pipeline, const Sample& sample, LiveTask& task, Upcoming upcoming, SampleKey& key)
        : pipeline_(&pipeline), sample_(sample), task_(&task), upcoming_(upcoming), key_(&key) {}

    std::optional<Range> find(RuntimeAddress address) override {
        sample_.address = address;
        const Mapping* mapping = pipeline_->find_mapping(sample_, *task_->process, upcoming_, *key_);
        if (mapping == nullptr) {
            return std::nullopt;
        }
        return Range{*mapping, pipeline_->tables_.id_of(mapping->image)};
    }

    bool is_being_replaced() override { return is_leaving_program(sample_, *task_, upcoming_); }

private:
    Pipeline* pipeline_;
    Sample sample_;
    LiveTask* task_;
    Upcoming upcoming_;
    SampleKey* key_;
};

Pipeline::Pipeline(PipelineOptions options, Surroundings surroundings)
    : options_(std::move(options)),
      surroundings_(std::move(surroundings)),
      cgroups_(surroundings_.cgroup_tree),
      tracker_(
          options_.tracker, [this](std::uint32_t pid) { return read_process(pid); }, cgroups_),
      stacks_(options_.stack_depth, surroundings_.kernel, tables_) {
    if (is_family(options_.tracker.scope) && !options_.tracker.per_task) {
        family_.emplace([this](std::uint32_t pid) { return tracker_.is_tracked(pid); });
    }
}

std::optional<ProcessSnapshot> Pipeline::read_process(std::uint32_t pid) {
    std::optional<ProcessSnapshot> snapshot = surroundings_.read_process(pid);
    if (snapshot) {
        images_.attach_images(*snapshot);
        const std::string& cgroup = options_.tracker.cgroup;
        if (options_.command_lines &&
            (cgroup.empty() || is_within_cgroup(snapshot->threads.front().cgroup, cgroup))) {
            snapshot->command_line = read_command_line(pid);
        }
    }
    return snapshot;
}

void Pipeline::adopt(const std::vector<std::uint32_t>& pids) {
    std::vector<ProcessSnapshot> processes;
    for (const std::uint32_t pid : pids) {
        if (std::optional<ProcessSnapshot> snapshot = read_process(pid)) {
            processes.push_back(std::move(*snapshot));
        }
    }
    tracker_.adopt(std::move(processes));
}

void Pipeline::begin_recording(Nanoseconds origin) {
    TablesPage unused;
    for (const SampleBlock& block : counts_.take_blocks(generated_.harvest(unused))) {
        counters_.add(Counter::lost_write_failed, block.samples());
    }
    generated_.restart(origin);
    tables_.restart();
    stacks_.restart();
    tracker_.begin_recording(origin);
}

void Pipeline::take_census(RecordBatch& batch) {
    // Not too often: it is slow, and records are being lost because the recorder is behind already.
    if (needs_census_ && batch.read_at >= next_census_) {
        TaskCensus census{record_clock_now(), surroundings_.list_tasks()};
        batch.changes.push_back({record_clock_now(), std::move(census)});
        needs_census_ = false;
        next_census_ = batch.read_at + second / 2;
    }
}

void Pipeline::accept(RecordBatch& batch) {
    if (family_) {
        family_->filter(batch.changes);
    }
    images_.note_processes(batch.changes);
    // Files and cgroups may be gone by the time their records come up in order.
    for (Change& change : batch.changes) {
        if (auto* mapped = std::get_if<CodeMapped>(&change.what);
            mapped != nullptr && mapped->task.tid != 0) {
            images_.attach_image(*mapped, change.time);
        } else if (const auto* exec = std::get_if<ExecFinished>(&change.what)) {
            cgroups_.name_of(exec->cgroup);
        } else if (auto* began = std::get_if<ExecBegan>(&change.what);
                   began != nullptr && options_.command_lines && !options_.tracker.has_task_details) {
            command_lines_.want(*began);
        }
        needs_census_ |= std::holds_alternative<RecordsLost>(change.what);
    }
    command_lines_.try_reading();
    take_census(batch);
    counters_ += batch.counters;
    counters_.add(Counter::late_records, order_.add(batch));
}

void Pipeline::advance(Nanoseconds until) {
    generated_.read_files(false);
    order_.release(
        until, [this](const Change& change, Upcoming upcoming) { tracker_.apply(change, upcoming); },
        [this](std::span<const Sample> samples, Upcoming upcoming) {
            for (; !samples.empty(); samples = samples.subspan(1)) {
                // The next stacks have long left the caches, and a walk would wait for each frame in turn.
                if (samples.size() > 2 && samples[1].stack != nullptr && samples[2].stack != nullptr) {
                    constexpr std::size_t most_bytes = 16384;
                    const std::span<const std::byte> next = samples[1].stack->user_bytes;
                    prefetch_once(std::as_bytes(std::span(samples[2].stack, 1)));
                    prefetch_once(next.first(std::min(next.size(), most_bytes)));
                }
                count(samples.front(), upcoming);
            }
        });
    advanced_to_ = until;
    if (family_) {
        family_->settle(until);
    }
}

bool Pipeline::is_profiled(const Sample& sample) {
    if (options_.tracker.has_task_details) {
        return true;
    }
    if (family_) {
        return tracker_.is_tracked(sample);
    }
    return sample.task.tid != 0 || sample.mode != CpuMode::kernel ||
           !surroundings_.kernel.is_idle_code(sample.address);
}

bool Pipeline::passes_filter(const Sample& sample, LiveTask* task, Upcoming upcoming) {
    const std::set<std::string>& paths = options_.images;
    if (paths.empty() || (task != nullptr && paths.contains(task->process->executable))) {
        return true;
    }
    if (sample.mode == CpuMode::kernel) {
        return paths.contains((*surroundings_.kernel.locate(sample.address, sample.time).image)->info.path);
    }
    const Mapping* mapping = task != nullptr && sample.mode == CpuMode::user
                                 ? find_true_mapping(*task->process->space, sample, upcoming)
                                 : nullptr;
    return mapping != nullptr && paths.contains(mapping->image->info.path);
}

void Pipeline::count(const Sample& sample, Upcoming upcoming) {
    if (!is_profiled(sample)) {
        return;
    }
    const bool has_no_pid = sample.task.tid == 0;
    LiveTask* task = has_no_pid ? nullptr : tracker_.task_of(sample, upcoming);
    if (has_no_pid && options_.sees_every_pid && !is_family(options_.tracker.scope)) {
        task = &tracker_.interrupt_task();
        counters_.add(Counter::idle_interrupt_weight,
                      sample.event == options_.timing_event ? sample.weight : 0);
    }
    if (task != nullptr && task->process->is_launcher) {
        return;
    }
    if (!passes_filter(sample, task, upcoming)) {
        counters_.add(Counter::filtered_samples);
        counters_.add(Counter::filtered_weight, sample.event == options_.timing_event ? sample.weight : 0);
        return;
    }
    SampleKey key{.event = sample.event, .cpu = options_.by_cpu ? sample.cpu : no_cpu};
    std::optional<Counter> flaw = locate(sample, task, upcoming, key);
    if (task == nullptr) {
        flaw = has_no_pid ? Counter::unattributed_other_namespace : Counter::unattributed_task_gone;
    } else {
        key.context = tables_.context_of(*task);
        counters_.add(Counter::inferred_reaped_task, sample.task.tid == TaskRef::reaped ? 1 : 0);
    }
    if (flaw) {
        counters_.add(*flaw);
    }
    if (options_.stack_depth != 0) {
        add_stack(sample, task, upcoming, key);
    }
    counts_.add(key, sample.weight);
}

void Pipeline::add_stack(const Sample& sample, LiveTask* task, Upcoming upcoming, SampleKey& key) {
    if (task == nullptr) {
        key.stack = stacks_.record(sample, {}, counters_);
        return;
    }
    ProcessCode code(*this, sample, *task, upcoming, key);
    key.stack = stacks_.record(sample, {&code, task->process->exec_under_way.has_value()}, counters_);
}

const Mapping* Pipeline::find_mapping(const Sample& sample, LiveProcess& process, Upcoming upcoming,
                                      SampleKey& key) {
    const Mapping* mapping = find_true_mapping(*process.space, sample, upcoming);
    if (mapping == nullptr && sample.time >= process.next_reread) {  // mremap leaves no record.
        process.next_reread = sample.time + 200 * millisecond;
        tracker_.add_unreported_mapping(process, sample.address);
        mapping = process.space->find(sample.address);
    }
    if (mapping == nullptr || sample.time < mapping->since) {
        return nullptr;
    }
    if (mapping->image->is_let_go && !hold_again(*mapping, sample.task)) {
        counters_.add(Counter::files_not_held);
    }
    if (mapping->image->is_anonymous()) {
        const CodeStreams::Claim claim = generated_.claim(process, sample);
        mapping = claim.mapping;
        key.slice = claim.slice;
    }
    return mapping;
}

std::optional<Counter> Pipeline::locate(const Sample& sample, LiveTask* task, Upcoming upcoming,
                                        SampleKey& key) {
    if (sample.mode == CpuMode::guest) {
        return Counter::unattributed_guest;
    }
    if (sample.mode == CpuMode::kernel) {
        const ImageLocation location = surroundings_.kernel.locate(sample.address, sample.time);
        key.image = tables_.id_of(*location.image);
        key.offset = location.offset;
        return location.known ? std::nullopt : std::optional(Counter::unattributed_kernel_code);
    }
    const Mapping* mapping = task != nullptr ? find_mapping(sample, *task->process, upcoming, key) : nullptr;
    if (mapping == nullptr) {
        return task != nullptr && tracker_.may_have_lost_mappings(*task->process)
                   ? Counter::unattributed_records_lost
                   : Counter::unattributed_unmapped;
    }
    key.image = tables_.id_of(mapping->image);
    key.offset = mapping->offset_of(sample.address);
    return std::nullopt;
}

Harvest Pipeline::harvest() {
    Harvest harvest{tracker_.take_warnings(),
                    tracker_.take_journal(),
                    tables_.take_page(),
                    {},
                    std::exchange(counters_, {})};
    std::ranges::move(harvest.counters.warnings(), std::back_inserter(harvest.warnings));
    harvest.tables.frames = stacks_.take_frames();
    for (SampleBlock& block : counts_.take_blocks(generated_.harvest(harvest.tables))) {
        std::string file_name = tables_.sample_file_of(block.image);
        if (harvest.samples.empty() || harvest.samples.back().file_name != file_name) {
            harvest.samples.push_back({std::move(file_name)});
        }
        harvest.samples.back().blocks.push_back(std::move(block));
    }
    tracker_.forget_exited(advanced_to_);
    images_.tidy();
    tables_.tidy();
    return harvest;
}

RememberedTasks Pipeline::forget_descriptions() {
    tables_.forget_images();
    stacks_.forget();
    return tracker_.forget_contexts();
}

}  // namespace op
