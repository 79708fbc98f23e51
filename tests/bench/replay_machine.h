// Stands in for the kernel of a busy machine: it has tasks, and fills a perf ring for each CPU.
//
// Every task is a process with the model's code at the model's addresses, and goes through the model's
// samples from a point of its own. A program is a set of images, which are the model's files under other
// paths.
#pragma once

#include "daemon/host/live_host.h"
#include "daemon/perf/perf_samples.h"
#include "daemon/perf/ring_reader.h"
#include "daemon/perf/stack_flow.h"
#include "daemon/pipeline/pipeline.h"
#include "tests/bench/replay_moments.h"

namespace op::bench {

struct MachineShape {
    bool stacks = false;
    std::uint32_t cpus = 8;
    std::uint32_t tasks = 100;
    std::uint32_t images = 20;
};

class ReplayedMachine : public LiveHost {
public:
    static constexpr std::uint64_t samples_per_second = 4000;  ///< On each CPU.

    ReplayedMachine(const MachineShape& shape, SampledProcess model);

    std::optional<ProcessSnapshot> read_process(std::uint32_t pid) override;
    [[nodiscard]] std::vector<std::uint32_t> pids() const;
    /// How many a CPU takes before the reader is woken.
    [[nodiscard]] std::uint64_t samples_per_pass() const { return samples_per_pass_; }

    /// The bytes that a sample has of its stack, on average.
    [[nodiscard]] std::size_t mean_stack_size() const;

    /// The kernel's part of a pass. The records are stamped between the two times.
    void run(Nanoseconds from, Nanoseconds until);
    /// The reader's part.
    void read(RecordBatch& batch);

private:
    struct Cpu {
        PerfSampleOrigin origin;
        std::string memory;
        unsigned long long head = 0;
        unsigned long long tail = 0;
        std::uint32_t task = 0;

        void put(std::string_view bytes);
        void put(std::uint64_t word) { put({reinterpret_cast<const char*>(&word), sizeof word}); }
    };

    void write_sample(Cpu& cpu, Nanoseconds time);

    MachineShape shape_;
    PerfSampleLayout layout_;
    StackFlow flow_;
    StackStore stacks_;
    std::vector<Moment> moments_;
    std::vector<CodeMapped> mappings_;
    std::uint32_t programs_ = 1;
    std::uint64_t samples_per_pass_ = samples_per_second / 10;
    std::uint64_t passes_ = 0;
    std::vector<Cpu> cpus_;
    std::vector<std::size_t> progress_;  ///< Of each task, through the moments.
    std::vector<Change> changes_;
    std::uint32_t last_pid_;
    std::minstd_rand random_;
};

}  // namespace op::bench
