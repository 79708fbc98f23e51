#include "daemon/drivers/bpf_tasks.h"

#include "daemon/drivers/kernel_records.h"
#include "daemon/records/record_cursor.h"
#include "daemon/system/bpf_object.h"
#include "daemon/system/bpf_pythons.h"
#include "daemon/system/mapped_memory.h"
#include "libop/base/error.h"
#include "module/bpf/task_events.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <numeric>

namespace op {
namespace {

/// Built into the daemon, so there is no file to find at run time.
alignas(8) constexpr unsigned char compiled_program[] = {
#include "module/bpf/task_events.bytes"
};

class BpfTasks : public RecordSource, public KernelFamily {
public:
    BpfTasks(const Target& target, const CaptureOptions& options, const Waker& waker)
        : has_stacks_(options.stack_window() != 0),
          reads_python_(has_stacks_ &&
                        libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, BPF_FUNC_loop, nullptr) > 0) {
        const bool has_cgroup = target.scope == Scope::cgroup;
        object_.set_autoload("on_run_time", target.is_family());
        object_.set_autoload("on_sample", !has_stacks_ && !has_cgroup);
        object_.set_autoload("on_stack_sample", reads_python_);
        object_.set_autoload("on_native_stack_sample", has_stacks_ && !reads_python_);
        object_.set_max_entries("pythons", reads_python_ ? OPKIN_MAX_PYTHONS : 1);
        if (has_stacks_) {
            object_.set_max_entries("page_scratch", possible_cpus());
        }
        if (target.is_family()) {
            object_.set_max_entries("family", OPKIN_BPF_MAX_PIDS / OPKIN_BPF_PIDS_PER_ENTRY);
        }
        object_.load();

        const opkin_bpf_state state{
            .pid_namespace = own_pid_namespace_inode(),
            .command_lines = static_cast<std::uint8_t>(options.command_lines),
            .has_cgroup = static_cast<std::uint8_t>(has_cgroup),
            .has_family = static_cast<std::uint8_t>(target.is_family()),
            .stack_window = options.stack_window(),
        };
        object_.set_value("state", &state);
        if (has_cgroup) {
            object_.set_value("cgroup", &target.cgroup_fd);
        }
        waker.watch(object_.map_fd("records"));

        // Exits first, so that no task is seen to start without being seen to end.
        for (const char* name : {"on_exit", "on_exec", "on_new_task"}) {
            object_.attach(name);
        }
        if (target.is_family()) {
            family_ = MappedMemory(object_.map_fd("family"), OPKIN_BPF_MAX_PIDS);
            if (!family_) {
                throw os_error("mapping its table of pids");
            }
        }
    }

    [[nodiscard]] int sample_filter() const {
        return std::max({object_.program_fd("on_sample"), object_.program_fd("on_stack_sample"),
                         object_.program_fd("on_native_stack_sample")});
    }

    [[nodiscard]] int unwanted_map() const { return object_.map_fd("unwanted"); }

    [[nodiscard]] KernelPythons* pythons() { return reads_python_ ? &pythons_ : nullptr; }

    [[nodiscard]] int part_output() const { return has_stacks_ ? object_.map_fd("part_output") : -1; }

    void follow(std::uint32_t pid) override {
        if (pid < family_.bytes().size()) {
            family_.bytes()[pid] = 1;
        }
    }

    void count_run_time() override { object_.attach("on_run_time"); }

    [[nodiscard]] Nanoseconds run_time() const override {
        std::vector<Nanoseconds> by_cpu(possible_cpus());
        bpf_map_lookup_elem(object_.map_fd("run_time"), &only_key, by_cpu.data());
        return std::reduce(by_cpu.begin(), by_cpu.end());
    }

    void read(RecordBatch& batch) override {
        std::size_t bytes_read = 0;
        object_.read_records([&](std::string_view record) {
            bytes_read += record.size();
            if (RecordCursor(record).take<opkin_header>().type == OPKIN_RECORD_PYTHON_CODE) {
                batch.python_code.emplace_back(record);
            } else if (std::optional<Change> change = decode_task_record(record)) {
                safe_until_ = bytes_read < OPKIN_BPF_RING_SIZE * 3 / 4 ? change->time : safe_until_;
                batch.changes.push_back(std::move(*change));
            }
        });
        if (bytes_read > OPKIN_BPF_RING_SIZE / 2) {
            audit(batch);
        }
    }

    void audit(RecordBatch& batch) override {
        const Nanoseconds last_audit = std::exchange(audited_at_, record_clock_now());
        if (const std::uint64_t skipped = object_.take_skipped_runs({"on_exit", "on_exec", "on_new_task"})) {
            batch.counters.add(Counter::lost_task_records, skipped);
            batch.changes.push_back({last_audit, RecordsLost{audited_at_}});
        }
        opkin_bpf_state state{};
        if (bpf_map_lookup_elem(object_.map_fd("state"), &only_key, &state) == 0 &&
            state.dropped > dropped_) {
            batch.counters.add(Counter::lost_task_records,
                               state.dropped - std::exchange(dropped_, state.dropped));
            batch.changes.push_back({safe_until_, RecordsLost{record_clock_now()}});
        }
    }

private:
    static constexpr std::uint32_t only_key = 0;

    bool has_stacks_;
    bool reads_python_;
    BpfObject object_{compiled_program};
    BpfPythons pythons_{object_};
    MappedMemory family_;
    Nanoseconds audited_at_ = record_clock_now();
    std::uint64_t dropped_ = 0;
    Nanoseconds safe_until_ = 0;  ///< Nothing can have been dropped before this.
};

}  // namespace

LoadedBpf load_bpf(const Target& target, const CaptureOptions& options, const Waker& waker) {
    auto tasks = std::make_unique<BpfTasks>(target, options, waker);
    BpfTasks& loaded = *tasks;
    return {std::move(tasks),       target.is_family() ? &loaded : nullptr,
            loaded.sample_filter(), loaded.part_output(),
            loaded.pythons(),       loaded.unwanted_map()};
}

}  // namespace op
