#include "daemon/drivers/bpf_tasks.h"

#include "daemon/drivers/kernel_records.h"
#include "daemon/system/mapped_memory.h"
#include "libop/base/error.h"
#include "module/bpf/task_events.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/stat.h>

#include <numeric>

namespace op {
namespace {

/// Built into the daemon, so there is no file to find at run time.
alignas(8) constexpr unsigned char compiled_program[] = {
#include "module/bpf/task_events.bytes"
};

template <auto destroy>
struct Destroy {
    void operator()(auto* object) const { destroy(object); }
};

template <class T>
T* checked(T* result, std::string_view action) {
    if (result == nullptr) {
        throw os_error(action);
    }
    return result;
}

void check(int result, std::string_view action) {
    if (result < 0) {
        throw os_error(action, -result);
    }
}

std::uint32_t own_pid_namespace() {
    struct stat status{};
    if (stat("/proc/self/ns/pid", &status) != 0) {
        throw os_error("reading /proc/self/ns/pid");
    }
    return static_cast<std::uint32_t>(status.st_ino);
}

class BpfTasks : public RecordSource, public KernelFamily {
public:
    BpfTasks(const Target& target, const CaptureOptions& options, const Waker& waker)
        : has_stacks_(options.stack_window() != 0) {
        libbpf_set_print(nullptr);
        object_.reset(checked(bpf_object__open_mem(compiled_program, sizeof compiled_program, nullptr),
                              "opening the program"));
        if (access("/sys/kernel/btf/vmlinux", R_OK) != 0) {
            throw Error("the kernel has no BTF");
        }
        const bool has_cgroup = target.scope == Scope::cgroup;
        bpf_program__set_autoload(program("on_run_time"), target.is_family());
        bpf_program__set_autoload(program("on_sample"), !has_stacks_ && !has_cgroup);
        bpf_program__set_autoload(program("on_stack_sample"), has_stacks_);
        if (has_stacks_) {
            bpf_map__set_max_entries(bpf_object__find_map_by_name(object_.get(), "page_scratch"),
                                     static_cast<std::uint32_t>(libbpf_num_possible_cpus()));
        }
        if (target.is_family()) {
            bpf_map__set_max_entries(bpf_object__find_map_by_name(object_.get(), "family"),
                                     OPKIN_BPF_MAX_PIDS / OPKIN_BPF_PIDS_PER_ENTRY);
        }
        check(bpf_object__load(object_.get()), "loading the program");

        const opkin_bpf_state state{
            .pid_namespace = own_pid_namespace(),
            .command_lines = static_cast<std::uint8_t>(options.command_lines),
            .has_cgroup = static_cast<std::uint8_t>(has_cgroup),
            .has_family = static_cast<std::uint8_t>(target.is_family()),
            .stack_window = options.stack_window(),
        };
        state_map_ = map_fd("state");
        check(bpf_map_update_elem(state_map_, &only_key, &state, BPF_ANY), "setting up the program");
        if (has_cgroup) {
            check(bpf_map_update_elem(map_fd("cgroup"), &only_key, &target.cgroup_fd, BPF_ANY),
                  "choosing the cgroup");
        }
        ring_.reset(
            checked(ring_buffer__new(map_fd("records"), on_record, this, nullptr), "mapping its ring"));
        waker.watch(map_fd("records"));
        // Exits first, so that no task is seen to start without being seen to end.
        for (const char* name : {"on_exit", "on_exec", "on_new_task"}) {
            attach(name);
        }
        if (target.is_family()) {
            family_ = MappedMemory(map_fd("family"), OPKIN_BPF_MAX_PIDS);
            if (!family_) {
                throw os_error("mapping its table of pids");
            }
            attach("on_run_time");
        }
    }

    [[nodiscard]] int sample_filter() const {
        return std::max(bpf_program__fd(program(has_stacks_ ? "on_stack_sample" : "on_sample")), -1);
    }
    [[nodiscard]] int page_output() const { return has_stacks_ ? map_fd("page_output") : -1; }

    void follow(std::uint32_t pid) override {
        if (pid < family_.bytes().size()) {
            family_.bytes()[pid] = 1;
        }
    }

    [[nodiscard]] Nanoseconds run_time() const override {
        std::vector<Nanoseconds> by_cpu(static_cast<std::size_t>(std::max(libbpf_num_possible_cpus(), 0)));
        if (!by_cpu.empty()) {
            bpf_map_lookup_elem(map_fd("run_time"), &only_key, by_cpu.data());
        }
        return std::reduce(by_cpu.begin(), by_cpu.end());
    }

    void read(RecordBatch& batch) override {
        batch_ = &batch;
        bytes_read_ = 0;
        ring_buffer__consume(ring_.get());
        if (bytes_read_ > OPKIN_BPF_RING_SIZE / 2) {
            audit(batch);
        }
    }

    void audit(RecordBatch& batch) override {
        opkin_bpf_state state{};
        if (bpf_map_lookup_elem(state_map_, &only_key, &state) == 0 && state.dropped > dropped_) {
            batch.counters.add(Counter::lost_task_records,
                               state.dropped - std::exchange(dropped_, state.dropped));
            batch.changes.push_back({safe_until_, RecordsLost{record_clock_now()}});
        }
    }

private:
    static constexpr std::uint32_t only_key = 0;

    int map_fd(const char* name) const { return bpf_object__find_map_fd_by_name(object_.get(), name); }

    bpf_program* program(const char* name) const {
        return checked(bpf_object__find_program_by_name(object_.get(), name), name);
    }

    void attach(const char* name) {
        links_.emplace_back(checked(bpf_program__attach(program(name)), "attaching to a tracepoint"));
    }

    static int on_record(void* self, void* data, std::size_t size) {
        auto& source = *static_cast<BpfTasks*>(self);
        if (std::optional<Change> change = decode_task_record({static_cast<const char*>(data), size})) {
            source.bytes_read_ += size;
            if (source.bytes_read_ < OPKIN_BPF_RING_SIZE * 3 / 4) {
                source.safe_until_ = change->time;
            }
            source.batch_->changes.push_back(std::move(*change));
        }
        return 0;
    }

    bool has_stacks_;
    std::unique_ptr<bpf_object, Destroy<bpf_object__close>> object_;
    std::unique_ptr<ring_buffer, Destroy<ring_buffer__free>> ring_;
    std::vector<std::unique_ptr<bpf_link, Destroy<bpf_link__destroy>>> links_;
    MappedMemory family_;
    int state_map_ = -1;
    std::uint64_t dropped_ = 0;
    RecordBatch* batch_ = nullptr;
    std::size_t bytes_read_ = 0;
    Nanoseconds safe_until_ = 0;  ///< Nothing can have been dropped before this.
};

}  // namespace

LoadedBpf load_bpf(const Target& target, const CaptureOptions& options, const Waker& waker) {
    auto tasks = std::make_unique<BpfTasks>(target, options, waker);
    BpfTasks& loaded = *tasks;
    return {std::move(tasks), target.is_family() ? &loaded : nullptr, loaded.sample_filter(),
            loaded.page_output()};
}

}  // namespace op
