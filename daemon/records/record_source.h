// The parts that a driver is put together from. None of them is synchronized.
#pragma once

#include "daemon/records/records.h"

namespace op {

class StackStore;

class RecordSource {
public:
    RecordSource() = default;
    RecordSource(const RecordSource&) = delete;
    RecordSource& operator=(const RecordSource&) = delete;
    virtual ~RecordSource() = default;

    /// Moves what is in its rings to the end of `batch`.
    virtual void read(RecordBatch& batch) = 0;

    /// Slower chores, for about once a second: asking the kernel for losses, and noticing new CPUs.
    virtual void audit(RecordBatch& batch) = 0;
};

class Sampler : public RecordSource {
public:
    /// When it returns, every CPU has obeyed.
    virtual void set_sampling(bool on) = 0;

    /// For each event, since it was opened and as of the last audit.
    [[nodiscard]] virtual std::vector<EventTotal> totals() const = 0;

    [[nodiscard]] virtual StackStore& stack_store() = 0;

    /// Whether its source of interrupts has been taken away. It may be asked while the rings are being read.
    [[nodiscard]] virtual bool is_blocked() const { return false; }
};

/// The kernel's side of following a family: BPF or the module passes only its samples and task records.
class KernelFamily {
public:
    KernelFamily() = default;
    KernelFamily(const KernelFamily&) = delete;
    KernelFamily& operator=(const KernelFamily&) = delete;
    virtual ~KernelFamily() = default;

    /// Adds a process, and all that it starts from now on.
    virtual void follow(std::uint32_t pid) = 0;

    /// Call it before run_time(). It may add to the cost of each context switch.
    virtual void count_run_time() {}

    /// The CPU time that the scheduler has charged to them all, living or not.
    [[nodiscard]] virtual Nanoseconds run_time() const = 0;
};

/// The kernel's side of reading Python's frames. It may be used while the rings are being read.
class KernelPythons {
public:
    KernelPythons() = default;
    KernelPythons(const KernelPythons&) = delete;
    KernelPythons& operator=(const KernelPythons&) = delete;
    virtual ~KernelPythons() = default;

    /// `program` is an OPKIN_PROGRAM_KEY. An empty `python` stops watching it. So does a failure, in effect.
    virtual void watch(std::uint64_t program, const opkin_python& python) = 0;
    /// Each code object will be described again at its next sample.
    virtual void forget_code() = 0;
};

}  // namespace op
