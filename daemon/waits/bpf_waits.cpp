#include "daemon/waits/bpf_waits.h"

#include "daemon/records/record_cursor.h"
#include "daemon/records/stack_store.h"
#include "daemon/system/bpf_object.h"
#include "daemon/system/bpf_pythons.h"
#include "daemon/system/host_threads.h"
#include "daemon/system/mapped_memory.h"
#include "daemon/system/online_cpus.h"
#include "daemon/waits/busy_logs.h"
#include "daemon/waits/wait_records.h"
#include "libop/base/error.h"
#include "libop/base/file_stamp.h"
#include "libop/base/quantity.h"
#include "libop/base/unique_fd.h"
#include "libop/events/machine.h"
#include "module/bpf/waits.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>

namespace op {
namespace {

alignas(8) constexpr unsigned char compiled_waits[] = {
#include "module/bpf/waits.bytes"
};

/// Copying and unwinding a stack takes about 15 us, so at the default frequency this is 0.6% of each CPU.
std::uint64_t copies_per_second(const CaptureOptions& options) {
    constexpr std::uint64_t max_copies = 20'000;  // One thread unwinds them all.
    return std::clamp<std::uint64_t>(online_cpus().size() * options.frequency * 2 / 5, 1, max_copies);
}

MappedMemory map_array(int fd, std::size_t size) {
    MappedMemory memory(fd, size);
    if (!memory) {
        throw os_error("mapping its state");
    }
    return memory;
}

constexpr std::array resume_programs{"on_resume", "on_perf_resume", "on_probed_resume"};

/// The cheapest of those that this kernel can attach.
const char* choose_resume_program() {
    if (libbpf_find_vmlinux_btf_id("sched_exit_tp", BPF_TRACE_RAW_TP) >= 0) {
        return resume_programs[0];
    }
    return resume_programs.at(
        libbpf_find_vmlinux_btf_id("register_ftrace_direct", BPF_TRACE_FENTRY) >= 0 ? 1 : 2);
}

class BpfWaits : public WaitSource {
public:
    BpfWaits(const Target& target, const CaptureOptions& options, const Waker& waker)
        : period_(options.wait_period()), stack_window_(options.stack_window()) {
        const char* resume = choose_resume_program();
        const std::uint64_t copies = copies_per_second(options);
        const auto ring_size = static_cast<std::uint32_t>(
            std::clamp<std::uint64_t>(std::bit_floor(copies * 4096), 16 * mebibyte, 64 * mebibyte));
        for (const char* name : resume_programs) {
            object_.set_autoload(name, name == resume);
        }
        object_.set_max_entries("records", ring_size);
        object_.set_max_entries("buffers", 1 + 2 * possible_cpus());
        object_.set_max_entries("cpu_logs", possible_cpus());
        object_.load();

        state_memory_ = map_array(object_.map_fd("state"), sizeof(opkin_wait_state));
        log_memory_ = map_array(object_.map_fd("cpu_logs"), possible_cpus() * sizeof(opkin_cpu_log));
        state() = {.period = period_,
                   .copy_cost = second / copies,
                   .pid_namespace = own_pid_namespace_inode(),
                   .stack_window = stack_window_,
                   .ring_size = ring_size,
                   .has_family = target.is_family() ? 1U : 0U};
        if (target.scope == Scope::cgroup) {
            state().cgroup = stamp_of(target.cgroup_fd).value_or(FileStamp{}).inode;
            object_.set_value("cgroup", &target.cgroup_fd);
        }
        if (resume != resume_programs[0]) {
            keep_perf_hook_on();
        }
        waker.watch(object_.map_fd("records"));
        for (const char* name : {"on_exit", "on_new_task", "on_waking", "on_switch", resume}) {
            object_.attach(name);
        }
        sweep_link_ = object_.attach("sweep");
    }

    void follow(std::uint32_t pid) override {
        constexpr std::uint8_t unused = 0;
        if (bpf_map_update_elem(object_.map_fd("roots"), &pid, &unused, BPF_ANY) != 0) {
            throw os_error("cannot follow the waits of so many processes", errno, "Attach to fewer.");
        }
    }

    [[nodiscard]] std::optional<Nanoseconds> run_time() const override {
        Nanoseconds total = 0;
        for (const opkin_cpu_log& log : logs()) {
            total += __atomic_load_n(&log.run_time, __ATOMIC_RELAXED);
        }
        return total;
    }

    [[nodiscard]] KernelPythons* pythons() override { return &pythons_; }

    void start(Nanoseconds since) override {
        run_sweep();
        for (opkin_cpu_log& log : logs()) {  // Nothing was logged while sampling was off.
            log.switched_at = 0;
            __atomic_store_n(&log.count, 0, __ATOMIC_RELAXED);  // The rings' thread reads it.
        }
        std::atomic_ref(state().started_at).store(since);
    }

    void stop() override { std::atomic_ref(state().started_at).store(0); }

    bool sweep(Nanoseconds until, bool copies_again) override {
        state().sweep_until = until;
        state().sweep_bytes_left = 6 * mebibyte;
        state().sweep_is_partial = 0;
        state().copy_generation += copies_again ? 1 : 0;
        return !run_sweep() || state().sweep_is_partial == 0;
    }

    void read(RecordBatch& batch) override {
        count_running_tasks(logs(), batch.samples);
        object_.read_records([&](std::string_view record) {
            if (RecordCursor(record).take<opkin_header>().type == OPKIN_RECORD_PYTHON_CODE) {
                batch.python_code.emplace_back(record);
                return;
            }
            const std::optional<WaitRecord> decoded = decode_wait_record(record, stack_window_);
            if (decoded && stacks_.try_add(decoded->sample, decoded->stack, batch)) {
                return;
            }
            // The next sweep makes up for what this one lost.
            const auto* wait = decoded ? std::get_if<Wait>(&decoded->stack.facts.sched) : nullptr;
            if (wait == nullptr) {
                batch.counters.add(Counter::lost_wait_records);
            } else if (!wait->is_open) {
                batch.counters.add(Counter::lost_stack_backlog, 1 + wait->weights.total() / period_);
            }
        });
    }

    void audit(RecordBatch& batch) override {
        const Nanoseconds dropped = std::atomic_ref(state().dropped_time).exchange(0);
        batch.counters.add(Counter::lost_ring_full, (dropped + period_ - 1) / period_);
        batch.counters.add(Counter::lost_wait_records, std::atomic_ref(state().dropped_records).exchange(0));
        batch.counters.add(Counter::lost_wait_records,
                           object_.take_skipped_runs({"on_exit", "on_new_task", "on_waking", "on_switch",
                                                      "on_resume", "on_perf_resume"}));
        batch.counters.add(Counter::host_timeouts, hung_sweeps_.exchange(0));
    }

private:
    opkin_wait_state& state() { return *reinterpret_cast<opkin_wait_state*>(state_memory_.bytes().data()); }

    [[nodiscard]] std::span<opkin_cpu_log> logs() const {
        return {reinterpret_cast<opkin_cpu_log*>(log_memory_.bytes().data()), possible_cpus()};
    }

    void keep_perf_hook_on() {
        perf_event_attr attributes{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
        attributes.disabled = 1;
        perf_hook_ = open_perf_event(attributes, 0, -1);
        if (!perf_hook_) {
            throw os_error("opening a perf event");
        }
    }

    /// On a thread of its own, since it reads other processes' memory. False if that hangs.
    bool run_sweep() {
        const int roots = object_.map_fd("roots");
        std::vector<std::uint32_t> pids;
        for (std::uint32_t pid = 0;
             bpf_map_get_next_key(roots, pids.empty() ? nullptr : &pids.back(), &pid) == 0;) {
            pids.push_back(pid);
        }
        const auto tasks = std::make_shared<UniqueFd>(bpf_iter_create(sweep_link_));
        const auto read_to_end = [tasks] {
            char unused = 0;
            while (::read(tasks->get(), &unused, 1) < 0) {
                if (errno != EAGAIN && errno != EINTR) {
                    return false;
                }
            }
            return true;
        };
        if (!sweeper_.call(CallTarget::object(this), read_to_end).value_or(false)) {
            ++hung_sweeps_;
            return false;
        }
        for (const std::uint32_t pid : pids) {  // Their tasks have clocks now, and a pid can be reused.
            bpf_map_delete_elem(roots, &pid);
        }
        return true;
    }

    Nanoseconds period_;
    std::uint32_t stack_window_;
    BpfObject object_{compiled_waits};
    BpfPythons pythons_{object_};
    MappedMemory state_memory_;
    MappedMemory log_memory_;
    UniqueFd perf_hook_;
    int sweep_link_ = -1;
    HostThreads sweeper_;
    std::atomic<std::uint64_t> hung_sweeps_ = 0;
    StackStore stacks_{96 * mebibyte};
};

}  // namespace

std::unique_ptr<WaitSource> open_bpf_waits(const Target& target, const CaptureOptions& options,
                                           const Waker& waker) {
    return std::make_unique<BpfWaits>(target, options, waker);
}

}  // namespace op
