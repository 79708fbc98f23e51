// Threads that help their owner through a loop.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace op {

class ThreadTeam {
public:
    /// Starts as many of them as the process may have. `name` has 15 characters at most.
    ThreadTeam(unsigned helpers, const char* name);

    /// Calls `job`, which must not throw, with each number below `count`. The caller takes part, and does not
    /// wait for a helper that has yet to get a CPU.
    void for_each(std::size_t count, const std::function<void(std::size_t)>& job);

private:
    void help(const std::stop_token& stop);
    void take_jobs();

    std::mutex mutex_;
    std::condition_variable_any changed_;
    const std::function<void(std::size_t)>* job_ = nullptr;
    std::size_t count_ = 0;
    std::atomic<std::size_t> next_ = 0;
    unsigned helping_ = 0;
    std::vector<std::jthread> helpers_;  ///< Last, so that they end first.
};

}  // namespace op
