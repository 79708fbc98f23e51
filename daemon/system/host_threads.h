// Runs calls that may hang on another program's file system or memory, and gives up on those that do.
//
// A thread that is blocked in the kernel cannot be cancelled, so it is left behind and a new one takes over.
// Only time spent blocked counts: a call that has much to compute, or is short of CPU, is waited for.
#pragma once

#include "libop/base/clock.h"

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace op {

/// What a call may hang on. While one call hangs, others on the same thing fail at once.
struct CallTarget {
    std::uint64_t device = 0;  ///< 0 unless it is a file.
    std::uint64_t id = 0;

    static CallTarget file(std::uint64_t device, std::uint64_t inode) { return {device, inode}; }
    /// All share one limit, as the files are mostly in one /tmp.
    static CallTarget jit_files(const void* source) { return {UINT64_MAX, object(source).id}; }
    static CallTarget process(std::uint32_t pid) { return {0, pid}; }
    static CallTarget object(const void* address) { return {0, reinterpret_cast<std::uintptr_t>(address)}; }

    friend bool operator==(const CallTarget&, const CallTarget&) = default;
};

/// For one calling thread.
class HostThreads {
public:
    /// Asked once a call has timed out, with how long it has been blocked at a stretch. False waits on.
    using GiveUp = std::function<bool(Nanoseconds blocked)>;

    /// A call times out when it has been blocked for `timeout` at a stretch, or four times that in all.
    /// The timeout shrinks as more calls hang, so that many of them cost little more than one.
    explicit HostThreads(Nanoseconds timeout = second);
    HostThreads(const HostThreads&) = delete;
    HostThreads& operator=(const HostThreads&) = delete;
    ~HostThreads();

    /// Empty if it hangs. `function` may then run on for ever, so it must own all that it uses.
    template <class Function, class Result = std::invoke_result_t<Function>>
    std::optional<Result> call(CallTarget target, Function function, const GiveUp& give_up = {}) {
        const auto task = std::make_shared<std::packaged_task<Result()>>(std::move(function));
        std::future<Result> result = task->get_future();
        const auto job = [task] { (*task)(); };
        return run(target, job, give_up) ? std::optional<Result>(result.get()) : std::nullopt;
    }

    [[nodiscard]] bool is_hung(CallTarget target) const;

    /// How many calls have failed since this was last asked.
    std::uint64_t take_failures() { return std::exchange(failures_, 0); }

private:
    class Worker;

    bool run(CallTarget target, std::function<void()> job, const GiveUp& give_up);
    [[nodiscard]] bool may_try(CallTarget target);

    Nanoseconds timeout_;
    std::shared_ptr<Worker> worker_;
    std::vector<std::pair<CallTarget, std::shared_ptr<Worker>>> hung_;
    std::uint64_t failures_ = 0;
};

}  // namespace op
