#include "libop/base/parallel.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

namespace op {
namespace {

constexpr std::size_t max_threads = 4;
constexpr std::size_t max_ahead = 32;

std::size_t usable_cpus() {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? static_cast<std::size_t>(CPU_COUNT(&allowed))
                                                               : std::thread::hardware_concurrency();
}

std::size_t job_threads() {
    // A job that opens an image needs several fds, and would lose its function names without them.
    constexpr rlim_t fds_per_job = 16;
    rlimit fd_limit{};
    getrlimit(RLIMIT_NOFILE, &fd_limit);
    return std::clamp<std::size_t>(std::min<rlim_t>(fd_limit.rlim_cur / fds_per_job, usable_cpus()), 1,
                                   max_threads);
}

class JobQueue {
public:
    JobQueue(std::size_t count, const std::function<LastStep(std::size_t)>& job) : job_(&job), count_(count) {
        const std::size_t threads = count > 1 ? std::min(job_threads(), count) : 1;
        try {
            while (workers_.size() + 1 < threads) {
                workers_.emplace_back([this] { work(); });
            }
        } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): take() needs no other thread.
        }
    }
    JobQueue(const JobQueue&) = delete;
    JobQueue& operator=(const JobQueue&) = delete;

    ~JobQueue() {
        const std::scoped_lock lock(mutex_);
        started_ = count_;
        changed_.notify_all();
    }

    /// Rather than wait for the next result, this runs later jobs.
    LastStep take() {
        std::unique_lock lock(mutex_);
        std::optional<LastStep>& result = results_.at(taken_ % max_ahead);
        while (!result) {
            run_or_wait(lock);
        }
        LastStep step = std::move(*result);
        result.reset();
        ++taken_;
        changed_.notify_all();
        return step;
    }

private:
    void work() {
        std::unique_lock lock(mutex_);
        while (started_ < count_) {
            run_or_wait(lock);
        }
    }

    void run_or_wait(std::unique_lock<std::mutex>& lock) {
        if (started_ == std::min(count_, taken_ + max_ahead)) {
            changed_.wait(lock);
            return;
        }
        const std::size_t index = started_++;
        lock.unlock();
        LastStep step;
        try {
            step = (*job_)(index);
        } catch (...) {
            step = [failure = std::current_exception()] { std::rethrow_exception(failure); };
        }
        lock.lock();
        results_.at(index % max_ahead) = std::move(step);
        changed_.notify_all();
    }

    const std::function<LastStep(std::size_t)>* job_;
    std::size_t count_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::array<std::optional<LastStep>, max_ahead> results_;
    std::size_t started_ = 0;
    std::size_t taken_ = 0;
    std::vector<std::jthread> workers_;  // Last, so that they are joined before the rest is destroyed.
};

}  // namespace

void run_in_order(std::size_t count, const std::function<LastStep(std::size_t)>& job) {
    JobQueue queue(count, job);
    for (std::size_t i = 0; i < count; ++i) {
        if (const LastStep step = queue.take()) {
            step();
        }
    }
}

}  // namespace op
