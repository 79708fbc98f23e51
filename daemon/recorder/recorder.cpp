#include "daemon/recorder/recorder.h"

#include "daemon/system/cpu_meter.h"
#include "daemon/system/priority.h"
#include "daemon/system/proc_rights.h"
#include "libop/base/file_io.h"
#include "libop/base/real_path.h"
#include "libop/base/text.h"
#include "libop/events/machine.h"
#include "libop/session/accounts.h"
#include "module/opkin_records.h"

#include <malloc.h>
#include <sys/utsname.h>

#include <cmath>
#include <csignal>

namespace op {
namespace {

/// How long a record may take to appear in its ring. It is microseconds, unless a hypervisor steps in.
constexpr Nanoseconds reorder_delay = 20 * millisecond;
constexpr Nanoseconds window_length = second;
constexpr Nanoseconds early_window_length = second / 4;

/// The kernel and its modules go by names, which are no paths.
std::string image_name(const std::string& given) {
    return given.starts_with('/') ? real_path(given) : given;
}

std::set<std::string> filter_paths(const RecorderOptions& options) {
    std::set<std::string> paths;
    std::ranges::transform(options.images, std::inserter(paths, paths.end()), image_name);
    // The kernel has one name or the other, as its file is used or not.
    if (const std::string vmlinux = image_name(options.vmlinux);
        !vmlinux.empty() && (paths.contains(vmlinux) || paths.contains(kernel_image_name))) {
        paths.insert({vmlinux, kernel_image_name});
    }
    return paths;
}

constexpr const char* first_pid_namespace = "pid:[4026531836]";

std::string own_pid_namespace() {
    return read_link("/proc/self/ns/pid").value_or(first_pid_namespace);
}

/// Beyond eight, the thread that counts is the limit.
unsigned unwinding_threads() {
    const unsigned cpus = std::thread::hardware_concurrency();
    return cpus > 1 ? std::clamp(cpus / 16, 2U, 8U) : 1;
}

PipelineOptions pipeline_options(const RecorderOptions& options, const Target& target, const RingPump& pump) {
    const DriverInfo& driver = pump.info();
    const auto index_of = [&](TaskState state) {
        return static_cast<std::uint16_t>(std::ranges::find(driver.events, state, state_of) -
                                          driver.events.begin());
    };
    return {
        .tracker = {driver.has_task_details(), target.per_task(), target.scope,
                    target.scope == Scope::cgroup ? target.cgroup_name : "", options.capture.command_lines},
        .by_cpu = options.separation.cpu,
        .sees_every_pid = own_pid_namespace() == first_pid_namespace,
        .stack_depth = options.capture.depth(),
        .images = filter_paths(options),
        .timing_event = timing_event(driver.events),
        .waits = {options.capture.wait_period(), index_of(TaskState::blocked), index_of(TaskState::runnable)},
        .pythons = pump.pythons(),
        .unwinding_threads = unwinding_threads(),
    };
}

Recording describe_recording(const RecorderOptions& options, const Target& target, const DriverInfo& driver) {
    utsname system{};
    uname(&system);
    const CpuDescription cpu = describe_cpu();
    return {
        .version = OPKIN_VERSION,
        .host = system.nodename,
        .boot_id = std::string(trim(read_file("/proc/sys/kernel/random/boot_id").value_or(""))),
        .pid_namespace = own_pid_namespace(),
        .kernel_release = system.release,
        .cpu_model = cpu.model,
        .cpu_khz = cpu.khz,
        .cpu_count = static_cast<std::uint32_t>(sysconf(_SC_NPROCESSORS_ONLN)),
        .driver = driver.name,
        .sample_source = driver.sample_source,
        .nmi = driver.nmi,
        .task_source = driver.task_source,
        .per_task = target.per_task(),
        .scope = target.scope,
        .target = target.description,
        .events = driver.events,
        .separation = options.separation,
        .stack_depth = options.capture.depth(),
        .is_repeat = options.is_repeat,
        .wait_source = driver.wait_source,
    };
}

/// Where events took turns on the counters, each sample also stands for the turns that its event missed.
void scale_for_turns(const Window& window, WindowOutput& output) {
    for (SampleFileBlocks& file : output.samples) {
        for (SampleBlock& block : file.blocks) {
            const EventTotal total = block.has_samples() && block.event < window.events.size()
                                         ? window.events[block.event]
                                         : EventTotal{};
            if (const double share = total.share_of_turns(); share > 0 && share < 0.99) {
                for (SampleRow& row : block.rows) {
                    row.weight =
                        static_cast<std::uint64_t>(std::round(static_cast<double>(row.weight) / share));
                }
            }
        }
    }
}

std::shared_ptr<ImageStore> open_image_store(const Destination& destination) {
    const auto* session_dir = std::get_if<const SessionDir*>(&destination);
    return session_dir != nullptr ? std::make_shared<ImageStore>((*session_dir)->image_store()) : nullptr;
}

/// Raises the priority and the fd limit, as each mapped file is held open. Then starts a thread that reads
/// the kernel's symbols.
std::future<KernelSpace> prepare_process(const RecorderOptions& options) {
    raise_open_file_limit();
    raise_priority();
    return std::async(std::launch::async, KernelSpace::of_running_kernel, image_name(options.vmlinux));
}

}  // namespace

Recorder::Recorder(RecorderOptions options, Target target, Destination destination,
                   const RingPump::OpenDriver& open)
    : options_(std::move(options)),
      target_(std::move(target)),
      destination_(std::move(destination)),
      images_(open_image_store(destination_)),
      kernel_(prepare_process(options_)),
      pump_(options_.capture, target_, open),
      driver_(pump_.info()),
      log_(options_.log_topics),
      host_(take_kernel(), find_cgroup_tree()),
      pipeline_(pipeline_options(options_, target_, pump_), host_),
      keeper_(images_ ? std::shared_ptr<ImageSink>(images_)
                      : std::get<std::shared_ptr<StreamWriter>>(destination_),
              options_.keep),
      recording_(describe_recording(options_, target_, driver())) {
    log_.write(driver_);
    if (target_.is_family()) {
        family_.emplace(target_, pump_.kernel_family(), pump_.waits(), host_, pipeline_.tracker());
    } else {
        pipeline_.tracker().adopt(list_processes());
        warn_of_hidden_mappings(driver_.warnings);
    }

    // A task that began during the scan is both in /proc and in the records. Settle that before any is
    // described.
    process(read_totals().time);
    malloc_trim(0);  // Reading the kernel's symbols and types took more than all that follows will.
}

KernelSpace Recorder::take_kernel() {
    KernelSpace kernel = kernel_.get();
    if (!kernel.vmlinux_problem().empty()) {
        driver_.warnings.push_back({"vmlinux-not-used", kernel.vmlinux_problem()});
    }
    return kernel;
}

std::vector<RunningProcess> Recorder::running_processes() {
    const auto has_gone = [](const RunningProcess& process) {
        return kill(static_cast<int>(process.pid), 0) != 0 && errno == ESRCH;
    };
    // The tracker is a little behind, so the last to go may have left a child. And it never hears the end of
    // a process that per-task events were detached from.
    for (std::vector<RunningProcess> known;; process(read_totals().time)) {
        std::vector<RunningProcess> tracked;
        for (const LiveTask* leader : pipeline_.tracker().living_processes()) {
            tracked.push_back({leader->tid, leader->comm});
        }
        const bool is_unchanged = std::exchange(known, tracked) == tracked;
        std::erase_if(tracked, has_gone);
        if (!tracked.empty() || is_unchanged) {
            return tracked;
        }
    }
}

void Recorder::expect_command(const Arguments& command) {
    std::string line;
    for (const std::string& word : options_.capture.command_lines ? command : Arguments{}) {
        line += word + '\0';
    }
    pipeline_.tracker().mark_launcher(target_.pids.front(), line.substr(0, OPKIN_MAX_ARGUMENTS));
}

void Recorder::note_exit(int wait_status, CpuTime reaped_time) {
    if (family_) {
        family_->note_reaped(target_.pids.front(), reaped_time);
    }
    process(read_totals().time);
    pipeline_.tracker().note_exit_status(target_.pids.front(), static_cast<std::uint32_t>(wait_status));
}

bool Recorder::has_session() const {
    return output_ && !output_->was_removed() && !keeper_.store().was_removed();
}

RunningTotals Recorder::read_totals() {
    RunningTotals reading{record_clock_now(), wall_clock_now(), pump_.audit()};
    if (!family_) {
        reading.charged = read_cpu_time(target_);
        return reading;
    }
    // A CPU's events also run in every other task.
    reading.charged = family_->cpu_time(target_.per_task() ? reading.events.front().running : 0);
    return reading;
}

void Recorder::begin_recording() {
    RunningTotals first = read_totals();
    recording_.start_wall_time = first.wall_time;
    // These are still open only if the last recording's session was removed.
    retention_.reset();
    output_.reset();
    keeper_.wait_until_idle();
    std::ignore = keeper_.take_results();
    keeper_.forget_failed();
    pipeline_.begin_recording(first.time);
    windows_ = WindowClock(std::move(first));
}

void Recorder::open_session(const std::vector<Warning>& warnings) {
    std::shared_ptr<BlockSink> sink;
    if (images_) {
        const SessionDir& session_dir = *std::get<const SessionDir*>(destination_);
        const auto current = std::make_shared<SessionFolder>(session_dir.current(), SpaceUse::essential);
        retention_.emplace(options_.retention, session_dir.directory().duplicate(), current, *images_,
                           keeper_);
        sink = current;
    } else {
        sink = std::get<std::shared_ptr<StreamWriter>>(destination_);
    }
    output_.emplace(sink, recording_);
    WindowOutput opening{.warnings = driver().warnings};
    opening.warnings.insert(opening.warnings.end(), warnings.begin(), warnings.end());
    if (!proc_shows_our_pids()) {
        opening.warnings.push_back({"foreign-proc",
                                    "/proc is not mounted for the recorder's pid namespace, so "
                                    "processes that were already running have no names"});
    }
    output_->write(std::move(opening), {});
}

RecordingTotals Recorder::end_recording() {
    dump();
    // Pruning may make room for an image that was refused. The second turn is for a pruning that had to wait.
    for (int turn = 0; retention_ && output_; ++turn) {
        retention_->wait_for_compaction(*output_, windows_.elapsed());
        if (turn == 2 || !keeper_.retry_failed()) {
            break;
        }
        dump();
    }
    if (const std::vector<std::string> warnings = keeper_.forget_failed(); write_error().empty()) {
        std::ranges::for_each(warnings, [](const std::string& warning) { notice("warning: " + warning); });
    }
    retention_.reset();
    std::optional<SessionOutput> output = std::exchange(output_, std::nullopt);
    if (!output) {
        return {};
    }
    output->finish(windows_.elapsed());
    return output->totals();
}

void Recorder::set_sampling(bool on) {
    if (on == sampling_) {
        return;
    }
    if (on) {
        RunningTotals reading = read_totals();
        process(reading.time);
        store_window(std::move(reading));
    }
    pump_.set_sampling(on);
    if (!on) {
        store_window(catch_up());
    }
    if (WaitSource* waits = pump_.waits()) {
        on ? waits->start(windows_.window_start()) : waits->stop();
    }
    sampling_ = on;
    pipeline_.tracker().set_profiling(on);
    if (!on) {
        dump();
    }
}

Nanoseconds Recorder::time_to_end_window() const {
    const Nanoseconds length = ends_window_early_ && sampling_ ? early_window_length : window_length;
    return windows_.window_start() + length + reorder_delay;
}

int Recorder::poll_timeout() const {
    const Nanoseconds now = record_clock_now();
    const Nanoseconds window_end = output_ ? time_to_end_window() : now + window_length;
    const Nanoseconds next = std::min(window_end, release_mounts_at_.value_or(window_end));
    return static_cast<int>((std::max(next, now) - now) / millisecond + 1);
}

void Recorder::maintain_host() {
    const Nanoseconds now = record_clock_now();
    if (release_mounts_at_ && now >= *release_mounts_at_) {
        const Nanoseconds due = *release_mounts_at_;
        release_mounts_at_.reset();
        pump_.audit();
        process(due - reorder_delay);
        host_.release_idle_mounts();
    } else if (now >= host_tidied_at_ + window_length / 2) {
        host_tidied_at_ = now;
        const auto for_each_file = [this](const auto& visit) {
            pipeline_.tracker().for_each_mapping([&](TaskRef task, const Mapping& mapping) {
                if (mapping.image->file) {
                    visit(*mapping.image->file, {task, mapping.start, mapping.end});
                }
            });
        };
        // Samples that are still on their way may need the files.
        release_mounts_at_ =
            host_.maintain(for_each_file) ? std::optional(record_clock_now() + reorder_delay) : std::nullopt;
    }
}

void Recorder::work() {
    maintain_host();
    if (retention_ && output_) {
        retention_->commit_if_ready(*output_, windows_.elapsed());
    }
    if (record_clock_now() < time_to_end_window()) {
        process(std::nullopt);
        if (family_ && pipeline_.has_samples() && family_->needs_early_reading()) {
            std::ignore = read_totals();
        }
        return;
    }
    RunningTotals reading = read_totals();
    reading.time -= reorder_delay;
    reading.wall_time -= reorder_delay;
    process_window(reading.time);
    store_window(std::move(reading));
    ends_window_early_ &= !sampling_;
    if (output_ && output_->is_running_out_of_ids()) {
        end_recording();
        begin_recording();
        open_session();
    }
}

RunningTotals Recorder::catch_up() {
    RunningTotals reading = read_totals();
    // A shorter wait than usual: a straggler is still counted, only in the next window.
    std::this_thread::sleep_for(std::chrono::nanoseconds(reorder_delay / 10));
    pump_.audit();
    process_window(reading.time);
    return reading;
}

void Recorder::dump() {
    RunningTotals reading = catch_up();
    // Windows go on being stored while a large image is copied, for a minute at most.
    for (int turns_left = 240; turns_left != 0 && !keeper_.becomes_idle_within(window_length / 4);
         --turns_left) {
        store_window(std::move(reading));
        maintain_host();
        reading = catch_up();
    }
    keeper_.wait_until_idle();
    store_window(std::move(reading));
}

void Recorder::process(std::optional<Nanoseconds> until) {
    pump_.take(batch_);
    pipeline_.accept(batch_);
    pipeline_.advance(until.value_or(batch_.read_at - std::min(batch_.read_at, reorder_delay)));
    for (KeepRequest& request : pipeline_.take_images_to_keep()) {
        keeper_.add(std::move(request));
    }
}

void Recorder::process_window(Nanoseconds until) {
    // What is left after so many sweeps is credited in the next window.
    constexpr int max_sweeps = 64;
    WaitSource* waits = sampling_ ? pump_.waits() : nullptr;
    bool copies_again = waits != nullptr && pipeline_.take_need_for_wait_stacks();
    for (int sweeps = 0; sweeps < max_sweeps; ++sweeps) {
        const bool is_whole = waits == nullptr || waits->sweep(until, std::exchange(copies_again, false));
        if (waits != nullptr) {
            pump_.audit();
        }
        process(until);
        if (is_whole) {
            return;
        }
    }
}

void Recorder::store_window(RunningTotals reading) {
    if (!output_) {
        return;
    }
    const bool wants_compaction =
        retention_ && retention_->is_due(windows_.elapsed()) && write_error().empty();
    if (wants_compaction) {
        keeper_.watch_use();
    }
    WindowOutput output = pipeline_.end_window();
    output.tables.contents = keeper_.take_results();
    log_.write(output);
    Window window = windows_.cut(std::move(reading), sampling_);
    scale_for_turns(window, output);
    output_->write(std::move(output), std::move(window));
    maintain_session(wants_compaction);
}

void Recorder::maintain_session(bool wants_compaction) {
    if (!output_) {
        return;
    }
    if (output_->is_overfull()) {
        output_->shed(pipeline_.forget_descriptions());
    } else if (wants_compaction && retention_ && write_error().empty()) {
        retention_->begin(*output_, windows_.elapsed(), pipeline_.forget_descriptions());
    } else if (keeper_.is_time_to_retry(write_error().empty())) {
        // An image is kept when it is described, so one that could not be written is tried again that way.
        keeper_.retry_failed();
        std::ignore = pipeline_.forget_descriptions();
    }
}

}  // namespace op
