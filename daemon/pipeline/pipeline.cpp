#include "daemon/pipeline/pipeline.h"

#include "daemon/tasks/mapping_checks.h"
#include "libop/format/layout.h"

namespace op {
namespace {

/// Whether the task's memory is gone, or the record that says so is about to come.
bool is_leaving_program(const Sample& sample, const LiveTask& task, Upcoming upcoming) {
    constexpr Nanoseconds slowest_teardown = 50 * millisecond;
    for (const ResolvedChange& change : upcoming) {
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

Pipeline::Pipeline(PipelineOptions options, Host& host)
    : options_(std::move(options)),
      host_(&host),
      runtimes_(host, options_.stack_depth != 0, options_.pythons),
      resolver_(host, runtimes_, options_.tracker.command_lines && !options_.tracker.has_task_details),
      tracker_(options_.tracker, host),
      generated_(host),
      unwinder_(host),
      chains_(host),
      tables_(host, runtimes_, counters_),
      stacks_(options_.stack_depth, host.kernel(), tables_) {
    if (is_family(options_.tracker.scope) && !options_.tracker.per_task) {
        family_.emplace([this](std::uint32_t pid) { return tracker_.is_tracked(pid); });
    }
}

void Pipeline::begin_recording(Nanoseconds origin) {
    TablesPage unused;
    for (const SampleBlock& block : counts_.take_blocks(generated_.end_window(unused))) {
        counters_.add(Counter::lost_write_failed, block.samples());
    }
    generated_.restart(origin);
    tables_.restart();
    stacks_.table() = {};
    waits_.restart(origin);
    tracker_.begin_recording(origin);
    // An interpreter that is running already must be known before its first sample.
    std::uint32_t last_pid = 0;  // A program is mapped below its libraries.
    tracker_.for_each_mapping([&](TaskRef task, const Mapping& mapping) {
        runtimes_.note_mapping(task, mapping, std::exchange(last_pid, task.pid) != task.pid);
    });
}

void Pipeline::accept(RecordBatch& batch) {
    if (family_) {
        family_->filter(batch.changes);
    }
    counters_ += batch.counters;
    counters_.add(Counter::late_records, order_.add(batch, resolver_.resolve(batch, advanced_to_)));
}

void Pipeline::advance(Nanoseconds until) {
    generated_.read_files(false);
    ahead_.begin(order_.due(until));
    order_.release(
        until, [this](const ResolvedChange& change, Upcoming upcoming) { tracker_.apply(change, upcoming); },
        [this](std::span<const Sample> samples, Upcoming upcoming) {
            for (const Sample& sample : samples) {
                ahead_.next();
                if (sample.stack == nullptr) {
                    count(sample, upcoming);
                } else {
                    std::visit([&](const auto& what) { count_sched(sample, what, upcoming); },
                               sample.stack->sched);
                }
            }
        });
    ahead_.end();
    advanced_to_ = until;
    if (family_) {
        family_->settle(until);
    }
}

bool Pipeline::is_profiled(const Sample& sample) {
    if (options_.tracker.has_task_details || options_.tracker.is_imported) {
        return true;
    }
    if (family_) {
        return tracker_.is_tracked(sample);
    }
    return sample.task.tid != 0 || sample.mode != CpuMode::kernel ||
           !host_->kernel().is_idle_code(sample.address);
}

bool Pipeline::passes_filter(const Work& work) {
    const std::set<std::string>& paths = options_.images;
    const Sample& sample = work.sample;
    if (paths.empty() || (work.task != nullptr && paths.contains(work.task->process->executable))) {
        return true;
    }
    if (sample.mode == CpuMode::kernel) {
        return paths.contains((*host_->kernel().locate(sample.address, sample.time).image)->info.path);
    }
    const Mapping* mapping =
        work.task != nullptr && sample.mode == CpuMode::user
            ? check_mapping(*host_, *work.task->process->space, sample.address, sample, work.upcoming)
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
    Work work{sample, upcoming, task, {.event = sample.event, .cpu = options_.by_cpu ? sample.cpu : no_cpu}};
    if (!passes_filter(work)) {
        counters_.add(Counter::filtered_samples);
        counters_.add(Counter::filtered_weight, sample.event == options_.timing_event ? sample.weight : 0);
        return;
    }
    std::optional<Counter> problem = locate(work);
    if (task == nullptr) {
        problem = has_no_pid ? Counter::unattributed_other_namespace : Counter::unattributed_task_gone;
    } else {
        work.key.context = tables_.context_of(*task);
        counters_.add(Counter::inferred_reaped_task, sample.task.tid == TaskRef::reaped ? 1 : 0);
    }
    if (problem) {
        counters_.add(*problem);
    }
    if (options_.stack_depth != 0) {
        const WalkEnd end = walk(work);
        stacks_.finish(end, sample.task.tid, work.key, counters_);
        if (sample.running_tasks != 0) {
            waits_.add_running(work.key, sample, sample.event == options_.timing_event, [&] {
                return stacks_.intern_from(asking_position(work), end, sample.task.tid);
            });
        }
    }
    counts_.add(work.key, sample.weight);
}

WalkEnd Pipeline::walk(Work& work) {
    user_frames_.clear();
    const bool is_in_exec = work.task != nullptr && work.task->process->exec_under_way;
    const std::optional<WalkEnd> end = stacks_.begin(work.sample, is_in_exec);
    if (end) {
        return *end;
    }
    if (work.task == nullptr) {
        return {Counter::truncated_unmapped};
    }
    return work.sample.stack->user_chain.empty() ? add_user_frames(work) : add_chained_frames(work);
}

WalkEnd Pipeline::add_chained_frames(Work& work) {
    const AddressSpace& space = *work.task->process->space;
    if (space.has_had_anonymous_code()) {
        for (const std::uint64_t address : work.sample.stack->user_chain) {
            update_mapping(work, {address});
        }
    }
    WalkEnd end = chains_.follow(work.sample, space.mappings(), user_frames_);
    stacks_.limit(user_frames_, end);
    stacks_.add(user_frames_);
    // The registers are the old program's until an exec has ended, and perf does not report that moment.
    constexpr Nanoseconds slowest_exec = 50 * millisecond;
    if (work.sample.mode == CpuMode::kernel && user_frames_.empty() &&
        (work.sample.time < work.task->process->program_began + slowest_exec ||
         is_leaving_program(work.sample, *work.task, work.upcoming))) {
        end.cut = Counter::truncated_exec_or_exit;
    }
    return end;
}

WalkEnd Pipeline::add_user_frames(Work& work) {
    const auto unwind = [&] {
        const AddressSpace& space = *work.task->process->space;
        SampledCode code = generated_.code_of(space);
        code.runtimes = runtimes_.of(*work.task);
        const std::size_t max_frames = code.runtimes.empty() ? stacks_.frames_left() : SIZE_MAX;
        const std::optional<WalkEnd> done = ahead_.take(space, max_frames, user_frames_);
        return done ? *done : unwinder_.walk(work.sample, code, max_frames, user_frames_);
    };
    // Only a walk shows which mappings matter. Each is corrected once, so a second walk is rare.
    constexpr int max_walks = 64;
    WalkEnd end = unwind();
    for (int walks = 1; walks < max_walks && update_mappings(work, end); ++walks) {
        end = unwind();
    }
    for (const std::shared_ptr<LanguageRuntime>& runtime : runtimes_.of(*work.task)) {
        runtime->interleave(work.sample, user_frames_, end);
        stacks_.limit(user_frames_, end);
    }
    stacks_.add(user_frames_);
    if (work.sample.mode == CpuMode::kernel && end.cut && end.cut != Counter::truncated_depth &&
        user_frames_.size() <= 1 && is_leaving_program(work.sample, *work.task, work.upcoming)) {
        end.cut = Counter::truncated_exec_or_exit;
    }
    return end;
}

bool Pipeline::update_mappings(Work& work, const WalkEnd& end) {
    const AddressSpace& space = *work.task->process->space;
    const std::uint64_t version = space.version();
    const Mapping* previous = nullptr;
    for (const UserFrame& frame : user_frames_) {
        if (frame.function == nullptr &&
            (std::exchange(previous, frame.mapping) != frame.mapping || frame.is_generated)) {
            update_mapping(work, frame.site);
        }
    }
    if (end.unmapped && space.version() == version) {
        update_mapping(work, *end.unmapped);
    }
    return space.version() != version;
}

const Mapping* Pipeline::update_mapping(Work& work, RuntimeAddress address) {
    LiveProcess& process = *work.task->process;
    const Mapping* mapping = check_mapping(*host_, *process.space, address, work.sample, work.upcoming);
    if (mapping == nullptr) {  // mremap leaves no record.
        tracker_.add_unreported_mapping(*work.task, address);
        mapping = process.space->find(address);
    }
    if (mapping == nullptr || work.sample.time < mapping->since) {
        return nullptr;
    }
    if (mapping->image->is_anonymous()) {
        work.key.slice = generated_.note_sample(process, address, work.sample);
        mapping = process.space->find(address);
    }
    return mapping;
}

bool Pipeline::locate_in_runtime(Work& work) {
    const Sample& sample = work.sample;
    const AddressSpace& space = *work.task->process->space;
    const Mapping* mapping = space.has_had_anonymous_code() ? space.find(sample.address) : nullptr;
    if (mapping == nullptr || !mapping->image->is_anonymous()) {
        return false;
    }
    for (const std::shared_ptr<LanguageRuntime>& runtime : runtimes_.of(*work.task)) {
        if (runtime->has_generated(sample, sample.address)) {
            user_frames_.clear();
            runtime->name(sample, {mapping, sample.address, sample.address}, user_frames_);
            std::tie(work.key.image, work.key.offset) =
                tables_.place_of(*user_frames_.front().function, user_frames_.front().line);
            return true;
        }
    }
    return false;
}

std::optional<Counter> Pipeline::locate(Work& work) {
    const Sample& sample = work.sample;
    const LiveTask* task = work.task;
    SampleKey& key = work.key;
    if (sample.mode == CpuMode::guest) {
        return Counter::unattributed_guest;
    }
    if (sample.mode == CpuMode::kernel) {
        const ImageLocation location = host_->kernel().locate(sample.address, sample.time);
        key.image = tables_.id_of(*location.image);
        key.offset = location.offset;
        return location.known ? std::nullopt : std::optional(Counter::unattributed_kernel_code);
    }
    if (task != nullptr && locate_in_runtime(work)) {
        return std::nullopt;
    }
    const Mapping* mapping = task != nullptr ? update_mapping(work, sample.address) : nullptr;
    if (mapping == nullptr) {
        return task != nullptr && tracker_.may_have_lost_mappings(*task->process)
                   ? Counter::unattributed_records_lost
                   : Counter::unattributed_unmapped;
    }
    key.image = tables_.id_of(mapping->image);
    key.offset = mapping->offset_of(sample.address);
    return std::nullopt;
}

WindowOutput Pipeline::end_window() {
    counters_.add(Counter::host_timeouts, host_->take_timeouts());
    WindowOutput output{tracker_.take_warnings(),
                        tracker_.take_journal(),
                        tables_.take_page(),
                        {},
                        std::exchange(counters_, {})};
    std::ranges::move(output.counters.warnings(), std::back_inserter(output.warnings));
    output.tables.frames = stacks_.table().take_frames();
    output.tables.causes = waits_.take_causes();
    for (SampleBlock& block : counts_.take_blocks(generated_.end_window(output.tables))) {
        std::string file_name =
            block.is_of_timeline() ? layout::timeline_file : tables_.sample_file_of(block.image);
        if (output.samples.empty() || output.samples.back().file_name != file_name) {
            output.samples.push_back({std::move(file_name)});
        }
        output.samples.back().blocks.push_back(std::move(block));
    }
    tracker_.forget_exited(advanced_to_);
    tables_.tidy();
    return output;
}

RememberedTasks Pipeline::forget_descriptions() {
    tables_.forget_images();
    stacks_.table().forget();
    waits_.forget_ids();
    return tracker_.forget_contexts();
}

}  // namespace op
