#include "libop/base/parallel.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace op {
namespace {

constexpr std::size_t max_threads = 4;
constexpr std::size_t max_ahead = 32;

std::size_t job_threads() {
    // A job that opens an image needs several fds, and would lose its function names without them.
    constexpr rlim_t fds_per_job = 16;
    rlimit fd_limit{};
    getrlimit(RLIMIT_NOFILE, &fd_limit);
    return std::clamp<std::size_t>(std::min<rlim_t>(fd_limit.rlim_cur / fds_per_job, usable_cpus()), 1,
                                   max_threads);
}

}  // namespace

std::size_t usable_cpus() {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? static_cast<std::size_t>(CPU_COUNT(&allowed))
                                                               : std::thread::hardware_concurrency();
}

void run_in_order(std::size_t count, const std::function<LastStep(std::size_t)>& job) {
    std::mutex mutex;
    std::condition_variable_any queued;
    std::deque<std::packaged_task<LastStep()>> queue;
    const auto run_next = [&](std::unique_lock<std::mutex>& lock) {
        std::packaged_task<LastStep()> task = std::move(queue.front());
        queue.pop_front();
        lock.unlock();
        task();
        lock.lock();
    };
    const auto work = [&](const std::stop_token& stop) {
        std::unique_lock lock(mutex);
        while (queued.wait(lock, stop, [&] { return !queue.empty(); }) && !stop.stop_requested()) {
            run_next(lock);
        }
    };
    std::vector<std::jthread> workers;
    try {
        for (std::size_t threads = count > 1 ? std::min(job_threads(), count) : 1; threads > 1; --threads) {
            workers.emplace_back(work);
        }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): this thread can run every job.
    }

    std::deque<std::future<LastStep>> results;
    for (std::size_t done = 0; done < count; ++done, results.pop_front()) {
        std::unique_lock lock(mutex);
        while (results.size() < std::min(max_ahead, count - done)) {
            queue.emplace_back([&job, index = done + results.size()] { return job(index); });
            results.push_back(queue.back().get_future());
            queued.notify_one();
        }
        while (!queue.empty() &&
               results.front().wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
            run_next(lock);
        }
        lock.unlock();
        if (const LastStep step = results.front().get()) {
            step();
        }
    }
}

}  // namespace op
